"""The hub's half of the pre-commit check."""

from dataclasses import replace
from typing import TYPE_CHECKING

from crewline.core.commits import Checkout, Held, Surroundings
from crewline.core.leases import Scope
from crewline.core.resources import Shape
from crewline.hub.agents.roster import operator_id
from crewline.hub.base.sessions import Call

if TYPE_CHECKING:
    from crewline.hub.hub import Hub


def surroundings(hub: "Hub", call: Call) -> Surroundings:
    """Others' leases on the caller's folder. A repository that no crew knows stays unknown."""
    checkouts = []
    for top in hub.places.files_at(call.link.hello.cwd):
        committer_id = call.session.agent_id if call.session else operator_id(top.project_id)
        everything = ((replace(top, shape=Shape.FOLDER), Scope.WORKTREE),)
        leases = [
            lease
            for lease in hub.leasing.in_the_way(committer_id, everything)
            if lease.resource.project_id == top.project_id
        ]
        if leases:
            reader = hub.caller(call)
            held = [Held(each.resource, hub.leasing.describe([each], reader)) for each in leases]
            checkouts.append(Checkout(top, held))
    return Surroundings(call.session is None, checkouts)
