"""One question through all four real hosts, each with its default sandbox, and the answer back."""

import re

import pytest

from tests.support.claude import Claude
from tests.support.codex import Codex
from tests.support.gemini import Gemini
from tests.support.model import Reply, calls
from tests.support.opencode import Opencode
from tests.support.waiting import eventually

pytestmark = [pytest.mark.host, pytest.mark.timeout(600)]

QUESTION, ANSWER = r"Which port\?[ \w]*", r"Port \d+[ \w]*"


def relay(session, name, to):
    """It asks the next agent what it was asked, waits, and passes back what it is told."""

    def signed(pattern, request):
        return f"{re.findall(pattern, request.newest_text)[-1].strip()} via {name}"

    def ask(request):
        return {
            "to": to,
            "text": signed(QUESTION, request),
            "kind": "question",
            "wait_seconds": 100,
        }

    def answer(request):
        return session.answer(signed(ANSWER, request)).arguments(request)

    session.model.script(
        calls(session.crew("send", ask), when="Which port?"),
        calls(session.crew("send", answer), when="Port 8080"),
    )


def test_a_question_crosses_every_host_and_its_answer_comes_back(watcher, join):
    ann, bob = join(Claude, "ann"), join(Codex, "bob")
    cat, dan = join(Opencode, "cat"), join(Gemini, "dan")
    assert bob.first_turn[0].metadata["sandbox_mode"] == "workspace-write"
    relay(bob, "bob", to="cat")
    relay(cat, "cat", to="dan")
    dan.model.script(calls(dan.answer("Port 8080"), when="Which port?"))

    ann.turn(calls(ann.crew("send", to="bob", text="Which port?", kind="question")))
    ann.model.script(Reply(text="ann has her answer", when="Port 8080"))
    cat.model.wait_for("Which port? via bob")
    eventually(lambda: watcher.peer("dan").unread)
    assert len(dan.model.turns) == len(dan.first_turn)
    dan.submit("look at your mail")

    ann.terminal.wait_for("ann has her answer")
    dan.model.wait_for("Which port? via bob via cat")
    assert "Port 8080 via cat via bob" in ann.model.turns[-1].newest_text
