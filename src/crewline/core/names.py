"""Agents' names and avatars."""

import re
import unicodedata
import zlib
from collections.abc import Callable
from itertools import count
from random import Random

from crewline.core.errors import Refusal
from crewline.core.text import BLANK_LETTERS, quoted, skeleton

MAX_NAME = 32
OPERATOR = "human"
SYSTEM = "crewline"
OUTSIDER = "github:issue"
"""The author of an imported issue's text, in its task's history. No agent can have this name."""
RESERVED = frozenset({OPERATOR, SYSTEM, "operator", "all", "team", "queue", "fresh"})

# Leaves out the characters that have a meaning in an address or a frame.
_NAME = re.compile(r"\w(?:[\w.\- ]*\w)?")
_DISGUISE = re.compile(
    rf"[{BLANK_LETTERS}]|[a-zA-Z][\u0400-\u052f]|[\u0400-\u052f][a-zA-Z]"  # Cyrillic within Latin
)
_AUTHORITY = re.compile(r"(?:the|an?|your|my|real)*(?:human|operator|crewline)+(?:itself)?")

_ADJECTIVES = """
    amber bold brave brisk calm clever coral crisp dapper deft eager fair fleet gentle glad golden
    hardy hazel jolly keen kind lively lucid lucky mellow merry misty nimble noble olive plucky
    polar proud quick quiet rapid rosy rustic silver snowy spry steady sunny swift tidy vivid warm
    witty
"""
_ANIMALS = """
    badger beaver bison camel crane dingo dolphin eagle egret falcon ferret finch fox gecko heron
    ibex jackal koala lemur llama lynx magpie marten moose newt ocelot orca otter owl panda parrot
    pelican puffin quail rabbit raven robin salmon seal sparrow stoat swan tapir tiger toucan
    walrus wombat wren
"""
_GLYPHS = "●◆▲■★✚✿♠♣♥◉▼"
_COLOURS = ("#d1495b", "#c77700", "#2a9d5c", "#0096a6", "#3a7bd5", "#8e5bd0", "#c94f9b")


def name_key(name: str) -> str:
    """The form in which two spellings of one name are equal."""
    return unicodedata.normalize("NFKC", name).strip().removeprefix("@").casefold()


def plain_name(typed: str) -> str:
    """For what nobody addresses, such as a team. It may be a reserved word."""
    name = unicodedata.normalize("NFKC", typed).strip().removeprefix("@")
    if len(name) > MAX_NAME or not _NAME.fullmatch(name):
        raise Refusal(
            "invalid",
            f"{quoted(typed, 40)} can't be a name. Use up to {MAX_NAME} letters, digits, spaces, "
            "dots and dashes, with a letter or digit at each end.",
        )
    if _DISGUISE.search(name):
        raise Refusal(
            "invalid",
            f"{quoted(typed, 40)} has an invisible letter, or mixes alphabets. Type it afresh.",
        )
    return name


def checked_name(typed: str) -> str:
    name = plain_name(typed)
    looks_like = skeleton(name)
    if looks_like in RESERVED or _AUTHORITY.fullmatch(re.sub("[^a-z]", "", looks_like)):
        raise Refusal("invalid", f"The name {name} is reserved. Choose another.")
    return name


def generated_name(random: Random, is_taken: Callable[[str], bool]) -> str:
    for _ in range(20):
        name = f"{random.choice(_ADJECTIVES.split())}-{random.choice(_ANIMALS.split())}"
        if not is_taken(name):
            return name
    return numbered_name(name, is_taken)


def numbered_name(name: str, is_taken: Callable[[str], bool]) -> str:
    candidates = (f"{name[: MAX_NAME - len(str(n)) - 1]}-{n}" for n in count(2))
    return next(candidate for candidate in candidates if not is_taken(candidate))


def avatar(agent_id: str) -> tuple[str, str]:
    """A glyph and a colour. They follow the id, so a renamed agent keeps its face."""
    number = zlib.crc32(agent_id.encode())
    return _GLYPHS[number % len(_GLYPHS)], _COLOURS[number % len(_COLOURS)]
