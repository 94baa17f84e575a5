"""The user as whom this process runs."""

import os
import pwd


def login_variables() -> dict[str, str]:
    """Those that a login would have set. A container's user may have no entry, and so none."""
    try:
        entry = pwd.getpwuid(os.getuid())
    except KeyError:
        return {}
    has_shell = os.path.basename(entry.pw_shell) not in ("", "nologin", "false")
    shell = {"SHELL": entry.pw_shell} if has_shell else {}
    return {"USER": entry.pw_name, "LOGNAME": entry.pw_name, **shell}


def machine_name() -> str:
    return os.uname().nodename
