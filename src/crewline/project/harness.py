"""The process of one call of a project tool. It is run as a script, and imports nothing of ours.

The approved source comes on stdin, so a change to the file since then is not what runs.
"""

import inspect
import json
import os
import sys
import traceback
import types

MAX_RESULT = 20_000
MARK = "crewline-result: "
"""It starts the last line, whose rest is JSON: whether the tool failed, and the text."""


def main() -> None:
    order = json.loads(sys.stdin.buffer.read())
    os.environ.update(order.get("variables", {}))
    module = sys.modules["project_tool"] = types.ModuleType("project_tool")
    module.__file__ = order["path"]
    try:
        exec(compile(order["source"], order["path"], "exec"), module.__dict__)
        result = getattr(module, order["function"])(**order["arguments"])
        if inspect.iscoroutine(result):
            import asyncio

            result = asyncio.run(result)
        is_text = isinstance(result, str | None)
        text = (result or "") if is_text else json.dumps(result, default=str, ensure_ascii=False)
        has_failed = False
    except Exception as error:  # noqa: BLE001 - whatever it is, the caller must hear of it
        below_us = error.__traceback__ and error.__traceback__.tb_next
        text = "".join(traceback.format_exception(None, error, below_us, limit=-5))
        has_failed = True
    if (rest := len(text) - MAX_RESULT) > 0:
        text = f"{text[:MAX_RESULT]}\n({rest:,} more characters are left out)"
    sys.stdout.flush()
    sys.stderr.flush()
    with open(1, "wb") as output:
        output.write(f"\n{MARK}{json.dumps([has_failed, text])}\n".encode())
    os._exit(0)  # a thread that it left running must not hold up the result


if __name__ == "__main__":
    main()
