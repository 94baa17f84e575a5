"""Waiting for devices to agree, and comparing what they show."""

import re

from tests.support.team import until


async def agreed(*crews):
    """Until each has sent all that it has to say, and applied all that the others have."""

    def is_so():
        is_quiet = not any(each.hub.team_store.first_posting(each.team.id, []) for each in crews)
        return is_quiet and len({each.team.cursor for each in crews}) == 1

    await until(is_so)


async def connected(crew, is_so=True):
    await until(lambda: crew.hub.team_log.is_connected(crew.team) == is_so)


def board_of(device):
    """Its shared tasks in full, without its own clock and with every name in full."""

    def named(name):
        return name if not name or re.search("[@:]", name) else f"{name}@{device.name}"

    return {
        task["id"]: {
            **{key: task[key] for key in ("title", "state", "after", "criteria", "files")},
            **{key: named(task[key]) for key in ("requester", "assignee", "holder")},
        }
        for task in device.operate("tasks", all=True)
        if task["shared"]
    }
