"""Each kind of input and state that Claude Code has, played in a live session."""

import base64
import contextlib
import re
import threading
import time
import uuid

from tests.support.model import Reply, ToolUse, calls

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)
UP, DOWN, SHIFT_TAB = "\x1b[A", "\x1b[B", "\x1b[Z"
_SETTLE_SECONDS = 0.5
"""A dialog is drawn before it listens, and shows no sign when it does."""


def give_every_input(session):
    play = _Play(session)
    play.paste_with_an_image_and_a_file()
    play.message_during_a_turn()
    play.shell_and_slash_commands()
    play.answer_and_refusal()
    play.plan()
    play.todos_and_background_work()
    return play.words, play.facts


def write_command(world):
    """The host lists its commands as it starts, so this one is written before."""
    file = world.home / ".claude/commands/ship.md"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("Run the release checklist for $ARGUMENTS\n")


def tool(name, **arguments):
    return calls(ToolUse(name, arguments))


class _Play:
    def __init__(self, session):
        self.session, self.terminal, self.model = session, session.terminal, session.model
        self.words, self.facts = [], []

    def paste_with_an_image_and_a_file(self):
        image = self.session.world.root / "mockup.png"
        image.write_bytes(PNG)
        self.paste(str(image), shown="[Image #")
        self.words.append("\n".join(_marked(f"pasted line {number}") for number in range(12)))
        self.paste(self.words[-1].replace("\n", "\r"), shown="[Pasted text")
        self.finish(self.begin(self.said("see @README.md for the look")))

    def message_during_a_turn(self):
        is_typed = threading.Event()
        end = self.begin(self.said("list it"), calls(self.session.shell("ls"), gate=is_typed))
        self.model.wait_for(self.words[-1])
        self.session.submit(self.said("and keep the tabs"))
        self.session.shows(self.words[-1])
        is_typed.set()
        self.finish(end)

    def shell_and_slash_commands(self):
        self.terminal.press("!")
        self.finish(self.begin(self.said("true by hand")))
        self.finish(self.begin(self.said("/ship the cart")))
        self.facts.append("Run the release checklist")

    def answer_and_refusal(self):
        choice = _marked("SQLite will do")
        options = [{"label": each, "description": "a store"} for each in (choice, "MySQL")]
        asked = {"question": self.fact("Which store") + "?", "header": "Store", "options": options}
        end = self.begin(
            self.said("set up the store"),
            tool("AskUserQuestion", questions=[{**asked, "multiSelect": False}]),
            calls(self.session.shell("git push origin main")),
        )
        self.words.append(choice)
        self.select(choice)
        self.confirm(choice)
        self.select("No")
        self.terminal.press("\t")
        self.terminal.wait_for("No, ")
        self.enter(self.said("never push"))
        self.finish(end)

    def plan(self):
        self.terminal.press(SHIFT_TAB)
        self.terminal.wait_for("plan mode on")

        def write(text):
            def arguments(request):
                file = re.findall(r"/\S+/plans/[\w-]+\.md", request.text)[-1]
                return {"file_path": file, "content": f"# Plan\n1. {text}\n"}

            return calls(ToolUse("Write", arguments))

        step = self.fact("Keep the old endpoint")
        drafts = write("Drop it all"), tool("ExitPlanMode"), write(step), tool("ExitPlanMode")
        end = self.begin(self.said("plan the coupons"), *drafts)
        self.select("Tell Claude what to change")
        self.enter(self.said("drop nothing"))
        self.terminal.wait_for(step)
        self.select("Yes, manually approve edits")
        self.confirm("approved your plan")
        self.finish(end)
        self.terminal.press(SHIFT_TAB)
        self.terminal.wait_for("accept edits on")

    def todos_and_background_work(self):
        job, report = _marked("subagent's job"), self.fact("The cache is the cause")
        has_ended = threading.Event()
        self.model.script(Reply(text=report, when=job, gate=has_ended))
        end = self.begin(
            self.said("get going"),
            tool("TaskCreate", subject=self.fact("Model the coupon"), description="first"),
            tool("TaskCreate", subject=self.fact("Wire the cart"), description="second"),
            tool("TaskUpdate", taskId="1", status="completed"),
            tool("Bash", command=f"sleep 900 # {self.fact('server')}", run_in_background=True),
            tool("Agent", description="Find the cause", prompt=job),
        )
        self.model.wait_for(job)
        self.finish(end)
        end = _marked("done")
        self.model.script(Reply(text=end, when=report))
        has_ended.set()
        self.finish(end)

    def said(self, text):
        self.words.append(_marked(text))
        return self.words[-1]

    def fact(self, text):
        self.facts.append(_marked(text))
        return self.facts[-1]

    def begin(self, prompt, *replies):
        """Returns the reply with which the turn will end."""
        end = _marked("done")
        self.model.script(*replies, Reply(text=end))
        self.session.submit(prompt)
        return end

    def finish(self, end):
        self.session.rest(end)

    def paste(self, text, shown):
        self.terminal.press(f"\x1b[200~{text}\x1b[201~")
        self.terminal.wait_until(lambda screen: shown in self.session.draft(screen))

    def select(self, option):
        """A dialog ignores keys in its first moments, so each is repeated until it counts."""

        def selected(screen):
            return re.findall(r"\u276f \d\. (.*)", screen)[-1:]

        self.terminal.wait_until(lambda screen: re.search(rf"\d\. {option}", screen))
        deadline = time.monotonic() + 45
        while not "".join(before := selected(self.terminal.text)).startswith(option):
            assert time.monotonic() < deadline, self.terminal.text
            self.terminal.press(DOWN)
            with contextlib.suppress(TimeoutError):
                self.terminal.wait_until(lambda screen, was=before: selected(screen) != was, 3)

    def enter(self, text):
        time.sleep(_SETTLE_SECONDS)
        self.terminal.press(text)
        self.terminal.wait_for(text)
        time.sleep(_SETTLE_SECONDS)
        self.confirm(text)

    def confirm(self, what_the_model_gets):
        """A field that got its first keys too early may take no Enter until it is entered anew."""
        for attempt in range(15):
            for key in (UP, DOWN) if attempt % 3 == 2 else ():
                self.terminal.press(key)
                time.sleep(_SETTLE_SECONDS)
            self.terminal.press("\r")
            with contextlib.suppress(TimeoutError):
                return self.model.wait_for(what_the_model_gets, 3)
        raise TimeoutError(self.terminal.text)


def _marked(text):
    return f"{text}-{uuid.uuid4().hex[:6]}"
