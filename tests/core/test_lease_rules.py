"""The lease rules under any order of commands."""

import itertools

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from crewline.core import leases
from crewline.core.leases import Acquire, Blocked, Lease, Scope, Table
from crewline.core.resources import Resource, Shape

# Each resource with the files that it covers, worked out apart from the code under test.
COVERS = {
    (Shape.FOLDER, ""): {"src/a.py", "src/b.md", "c.py"},
    (Shape.FOLDER, "src"): {"src/a.py", "src/b.md"},
    (Shape.GLOB, "**/*.py"): {"src/a.py", "c.py"},
    (Shape.FILE, "src/a.py"): {"src/a.py"},
    (Shape.FILE, "src/b.md"): {"src/b.md"},
    (Shape.FILE, "c.py"): {"c.py"},
}
WORKTREES = ["/main", "/side"]

holders = st.sampled_from(["ann", "bob", "cat", "dan"])
wants = st.tuples(st.sampled_from(list(COVERS)), st.sampled_from(WORKTREES), st.sampled_from(Scope))


def files_of(lease):
    reach = WORKTREES if lease.scope is Scope.PROJECT else [lease.resource.worktree]
    return set(itertools.product(reach, COVERS[lease.resource.shape, lease.resource.text]))


class LeaseRules(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.table, self.now, self.history = Table(), 0, []
        self.ids = map(str, itertools.count())

    def run(self, command):
        before = Table(dict(self.table.leases), dict(self.table.queue))
        events = leases.decide(self.table, command, self.now)
        assert self.table == before
        self.history.append((command, self.now))
        for event in events:
            self.table.apply(event)

    @rule(
        holder=holders,
        wanted=st.lists(wants, min_size=1, max_size=2, unique_by=lambda want: want[:2]),
        waits=st.booleans(),
        force=st.sampled_from([False, False, False, True]),
    )
    def acquire(self, holder, wanted, waits, force):
        asked = tuple(
            Lease(next(self.ids), holder, Resource(*what, "p", worktree), scope, 10)
            for what, worktree, scope in wanted
        )
        request = Acquire(next(self.ids), holder, asked, waits, force)
        try:
            self.run(request)
        except Blocked:
            assert not force
            return
        if request.ticket not in self.table.queue:
            held = [each.resource for each in self.table.held_by(holder)]
            assert all(each.resource in held for each in asked)

    @rule(holder=holders, command=st.sampled_from([leases.Release, leases.Renew]))
    def release_or_renew(self, holder, command):
        self.run(command(tuple(lease.id for lease in self.table.held_by(holder)[:1])))

    @rule(holder=holders)
    def lapse(self, holder):
        self.run(leases.Lapse(holder))

    @rule()
    def stop_waiting(self):
        self.run(leases.StopWaiting(next(iter(self.table.queue), "")))

    @rule(seconds=st.integers(1, 12))
    def time_passes(self, seconds):
        self.now += seconds
        self.run(leases.Expire())
        assert all(lease.expires_at > self.now for lease in self.table.leases.values())

    @invariant()
    def no_file_has_two_holders(self):
        for one, other in itertools.combinations(self.table.leases.values(), 2):
            assert one.holder_id == other.holder_id or not files_of(one) & files_of(other)

    @invariant()
    def nobody_waits_for_nothing(self):
        assert all(any(leases.obstacles(self.table, each)) for each in self.table.queue.values())

    def teardown(self):
        replayed = Table()
        for command, now in self.history:
            for event in leases.decide(replayed, command, now):
                replayed.apply(event)
        assert replayed == self.table


TestLeaseRules = LeaseRules.TestCase
TestLeaseRules.settings = settings(max_examples=60, stateful_step_count=40)
