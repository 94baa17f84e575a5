"""The one rule of `policy.reach`."""

from itertools import product

from crewline.core import reach
from crewline.core.agents import OPERATOR_HOST, Agent

PLACES = {"project": ("p-1", ""), "machine": ("p-2", ""), "all": ("p-1", "laptop")}
"""By the least reach that takes in an agent there. The last is a teammate."""


def agent(name, limit, place="project", host="claude"):
    project, device = PLACES[place]
    return Agent(name, project, name, host, "", "", 0, policy={"reach": limit}, device=device)


def wall(one, other):
    return reach.between(one, other, lambda each: each.policy["reach"])


def test_two_agents_meet_only_if_each_reaches_the_other():
    for ours, theirs, place in product(reach.REACHES, repeat=3):
        ann, bob = agent("ann", ours), agent("bob", theirs, place)
        needed = reach.REACHES.index(place)
        short = [it for it in (ann, bob) if reach.REACHES.index(it.policy["reach"]) < needed]
        walls = [reach.Wall(each.policy["reach"], each.name) for each in short] or [None]

        assert (wall(ann, bob), wall(bob, ann)) == (walls[0], walls[-1])


def test_the_operator_reaches_all_of_this_device_and_others_as_the_project_does():
    for limit in ("project", "machine"):
        operator = agent("human", limit, host=OPERATOR_HOST)
        assert wall(operator, agent("ann", "project", "machine")) is None
        assert str(wall(agent("bob", "all", "all"), operator)).startswith("This project keeps to")
