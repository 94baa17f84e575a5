"""Runs on a hub in this process. Ordinary clients do the work; git and the checks are real."""

import asyncio
import json
from pathlib import Path

from crewline.workers.environment import Shared

ROLES = ("product", "dev", "qa", "reviewer")
PIECES = [{"title": f"Part {name}", "text": f"Write {name}."} for name in "abc"]


async def set_project(crew, **fields):
    """Write project.yml, and approve it."""
    file = crew.world.project / ".crewline/project.yml"
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps(fields))
    (found,) = await crew.operator("approval.list")
    await crew.operator("approval.grant", path=found.path, digest=found.digest)


class Hand:
    """A client that holds one task of a run."""

    def __init__(self, member, task, sheet, folder):
        self.member, self.task, self.sheet, self.folder = member, task, sheet, Path(folder)

    def write(self, path, text):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_text(text)
        return self

    async def complete(self, text="Done.", **arguments):
        return (await self.member.do("complete", self.task, text, **arguments)).ok

    async def send_back(self, text, **arguments):
        return await self.member.do("send_back", self.task, text, **arguments)


class Shop:
    def __init__(self, crew):
        self.crew, self.world, self.id = crew, crew.world, ""
        self._members = {}
        for role in ROLES:
            self.save(f"personas/{role}.yml", "host: any\nprompt: Work.")
        Shared(basics={"PATH": self.world.env["PATH"]}).write(self.world.state)

    def save(self, path, text):
        file = self.world.project / ".crewline" / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)

    async def set_project(self, **fields):
        await set_project(self.crew, **fields)

    async def start(self, stages=None, story="Add three parts", **arguments):
        """The built-in story, or a pipeline of the project's with these stages."""
        if stages:
            self.save(
                "pipelines/own.yml", "stages:\n" + "".join(f"- {{{each}}}\n" for each in stages)
            )
        name = "own" if stages else "story"
        info = await self.crew.operator("run.start", pipeline=name, story=story, **arguments)
        self.id, self.branch, self.worktree = info.id, info.branch, Path(info.worktree)
        return info

    async def do(self, verb, **arguments):
        return await self.crew.operator(f"run.{verb}", id=self.id, **arguments)

    async def until(self, look):
        async with asyncio.timeout(30):
            while not (found := look(info := await self.do("show"))):
                self.latest = info
                await self.crew.clock.advance(0)
                await asyncio.sleep(0.01)
        return found

    async def job(self, name, state):
        """A stage or piece, once it is in that state."""
        try:
            return await self.until(
                lambda info: next(
                    (
                        job
                        for job in filter(None, [*info.jobs, info.trial])
                        if name in (job.piece or job.stage) and job.state == state
                    ),
                    None,
                )
            )
        except TimeoutError:
            raise AssertionError(f"{name} is not {state}: {self.latest.jobs}") from None

    async def states(self):
        return {job.piece or job.stage: job.state for job in (await self.do("show")).jobs}

    async def take(self, name, role, state="working"):
        """The same client plays a stage or piece each time."""
        task = (await self.job(name, state)).task_id
        if name not in self._members:
            self._members[name] = await self.crew.join(f"{role}-{len(self._members)}")
            await self._members[name].ok("status", role=role)
        member = self._members[name]
        sheet = (await member.do("claim", task)).ok
        return Hand(member, task, sheet, self.crew.hub.jobs.job(task).cwd)

    async def build(self, **texts):
        """Split into the pieces a, b and c, each of which writes its file."""
        await (await self.take("analyse", "product")).complete("Three parts.", pieces=PIECES)
        hands = [await self.take(f"Part {name}", "dev") for name in "abc"]
        for name, hand in zip("abc", hands, strict=True):
            await hand.write(f"{name}.txt", texts.get(name, "good\n")).complete(f"Wrote {name}.")
        return hands

    async def need(self):
        (need,) = await self.until(lambda info: info.needs)
        return need

    async def ends(self):
        return await self.until(lambda info: info.state == "done" and info)

    def on_branch(self, path):
        return self.world.git("show", f"{self.branch}:{path}")
