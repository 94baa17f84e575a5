"""The process that sends one notification with Apprise, and prints why it failed, if it did.

Apprise's log may quote the URL. So it is only searched, and what is printed is worded here.
"""

import contextlib
import json
import logging
import os
import re
import sys
import threading
from http.client import responses
from typing import Any

import truststore

_REJECTED = "Apprise does not accept the URL, so look up its form in Apprise's manual"
_STATUS = re.compile(r"\b(?:error|status)[ =]+([345]\d\d)\b", re.IGNORECASE)
_CAUSES = {
    "ProxyError|SOCKS": "the proxy can't be used",
    "CERTIFICATE_VERIFY_FAILED|CA certificate bundle": "its certificate is not trusted",
    r"SSLError|\[SSL": "no TLS connection could be made",
    "NameResolution|not known|name resolution": "its name is not found",
    "Connection refused": "the connection was refused",
    "unreachable|No route": "the network can't be reached",
    "timed out": "it does not answer in time",
    "SMTPAuthenticationError": "the login was refused",
}


class _Troubles(logging.Handler):
    """What Apprise warns of, with the exception that it is handling, which it does not raise."""

    said = ""

    def emit(self, record: logging.LogRecord) -> None:
        error = sys.exception()
        self.said += f"{record.getMessage()} {type(error).__name__}: {error}\n"

    def cause(self) -> str:
        if status := _STATUS.search(self.said):
            return f"it answers {status[1]} {responses.get(int(status[1]), '')}".strip()
        found = (cause for sign, cause in _CAUSES.items() if re.search(sign, self.said))
        return next(found, "it did not take the notification")


def send(order: dict[str, Any]) -> str:
    truststore.inject_into_ssl()  # the system's authorities count, and SSL_CERT_FILE's
    import apprise

    asset = apprise.AppriseAsset(
        app_id="Crewline", app_desc="Crewline", image_url_mask="", image_url_logo=""
    )
    service: Any = apprise.Apprise.instantiate(order["url"], asset=asset)
    if service is None:
        return _REJECTED
    if getattr(service, "click", "") is None and order["link"]:
        # ntfy opens this at a tap. Apprise would escape a percent sign a second time.
        service.click = order["link"].partition("#")[0] if "%" in order["link"] else order["link"]
    troubles = _Troubles(logging.WARNING)
    logging.getLogger("apprise").addHandler(troubles)
    fits = len(order["title"]) + len(order["body"]) < service.body_maxlen
    result = apprise.Apprise(service, asset=asset).notify(
        order["body"] if fits else order["short_body"],
        order["title"],
        apprise.NotifyType.WARNING if order["is_urgent"] else apprise.NotifyType.INFO,
        apprise.NotifyFormat.TEXT,
    )
    return "" if result else troubles.cause()


def main() -> None:
    order = json.load(sys.stdin)
    outcome = [f"it does not answer in {order['seconds']:g} s"]

    def attempt() -> None:
        with contextlib.redirect_stdout(sys.stderr):
            try:
                outcome.append(send(order))
            except Exception as error:  # noqa: BLE001 - its message may quote the URL
                outcome.append(f"Apprise failed with {type(error).__name__}")

    # This process keeps its own time, since the hub that started it may be gone.
    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    thread.join(order["seconds"])
    with contextlib.suppress(OSError):
        os.write(1, outcome[-1].encode())
    os._exit(0)  # and waits for no thread of Apprise's


if __name__ == "__main__":
    main()
