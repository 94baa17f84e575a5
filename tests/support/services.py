"""Notification services on loopback: a web server for ntfy and webhooks, and a mail server."""

import contextlib
import email
import email.policy
import json
import socketserver
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


@contextlib.contextmanager
def _running(server):
    server.daemon_threads, server.received = True, []
    server.address = f"127.0.0.1:{server.server_address[1]}"
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    with server:
        yield server
        server.shutdown()


class _Web(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        request = SimpleNamespace(path=self.path, headers=self.headers, json=json.loads(body))
        self.server.received.append(request)
        self.server.answers.wait()
        # A careless service repeats the secret that it was given.
        answer = b"ok" if self.server.status == 200 else self.path.encode()
        with contextlib.suppress(OSError):
            self.send_response(self.server.status)
            self.send_header("Content-Length", str(len(answer)))
            self.end_headers()
            self.wfile.write(answer)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def web_service(status=200, *, hangs=False, certificate=None):
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Web)
    server.status, server.answers = status, threading.Event()
    if certificate:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, certificate.with_name("key"))
        server.socket = context.wrap_socket(server.socket, server_side=True)
    if not hangs:
        server.answers.set()
    with _running(server):
        yield server
        server.answers.set()


class _Mail(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                data = b"".join(iter(self.rfile.readline, b".\r\n"))
                mail = email.message_from_bytes(data, policy=email.policy.default)
                self.server.received.append(mail)
            self.wfile.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")


def mail_service():
    return _running(socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Mail))
