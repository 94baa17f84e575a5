"""Stands in for Claude Code as a worker: it takes a fixed time, writes one file, and completes.

It has that host's protocol and hooks, over a real bridge, and uses the standard library alone.
"""

import json
import os
import re
import subprocess
import sys
import time

SESSION = os.urandom(16).hex()


def say(**message):
    print(json.dumps(message), flush=True)


def is_unconfirmed(result):
    return result.get("isError") and result["content"][0]["text"].startswith("unconfirmed:")


class Bridge:
    def __init__(self):
        self._calls = 0
        self._process = subprocess.Popen(
            ["crewline", "mcp", "--host", "claude"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "CLAUDE_CODE_SESSION_ID": SESSION},
        )
        client = {"name": "bench", "version": "0"}
        self._ask("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)

    def call(self, tool, **arguments):
        """As a model would, it repeats a call that was not confirmed, and may have been done."""
        result = self._ask("tools/call", name=tool, arguments=arguments)
        assert not result.get("isError") or is_unconfirmed(result), result
        while is_unconfirmed(result):
            time.sleep(1)
            result = self._ask("tools/call", name=tool, arguments=arguments)

    def hook(self, event, **fields):
        result = self._ask(
            "tools/call", name="hook", arguments={"hook_event_name": event, **fields}
        )
        assert not result.get("isError") or is_unconfirmed(result), result

    def _ask(self, method, **params):
        self._calls += 1
        request = {"jsonrpc": "2.0", "id": self._calls, "method": method, "params": params}
        self._process.stdin.write(json.dumps(request).encode() + b"\n")
        self._process.stdin.flush()
        answers = map(json.loads, self._process.stdout)
        return next(each for each in answers if each.get("id") == self._calls)["result"]


def work(bridge, prompt, seconds):
    say(type="system", subtype="init", session_id=SESSION)
    bridge.hook("UserPromptSubmit", prompt=prompt)
    task = re.search(r"(?:Do the|Finish the parked) task (t-\w+)", prompt)[1]
    time.sleep(seconds)
    path = os.path.abspath(f"src/{task}.py")
    bridge.hook("PreToolUse", tool_name="Edit", file_path=path)
    with open(path, "w") as file:
        file.write("LIMIT = 1\n")
    bridge.hook("PostToolBatch")
    bridge.call("task", action="complete", id=task, text="It is written. " * 40)
    bridge.hook("Stop")
    usage = {"model": {"inputTokens": 1000, "outputTokens": 100}}
    say(type="result", subtype="success", session_id=SESSION, modelUsage=usage, total_cost_usd=0.01)


def main(seconds):
    bridge = Bridge()
    bridge.hook("SessionStart", source="startup", session_id=SESSION)
    for message in map(json.loads, sys.stdin):
        if message["type"] == "control_request":
            say(type="control_response", response={"request_id": message["request_id"]})
        elif message["type"] == "user":
            work(bridge, message["message"]["content"], seconds)


if __name__ == "__main__":
    main(float(sys.argv[1]))
