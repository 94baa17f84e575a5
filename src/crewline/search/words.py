"""What counts as a word, how a query is read, and which part of a text to show for it."""

import re
import unicodedata

from crewline.core.errors import Refusal

Phrase = tuple[str, ...]

# These scripts put no space between words, so each character is a word and several are a phrase.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7af"
    "\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff"
)
_ACCENT = re.compile("[\u0300-\u036f]")
_LETTER = rf"[^\W_{_UNSPACED}]"
_WORD = re.compile(rf"[{_UNSPACED}]|{_LETTER}+(?:{_ACCENT.pattern}+{_LETTER}*)*")
_PHRASE = re.compile(r'["“]([^"“”]*)["”]|(\S+)')


def indexed(text: str) -> str:
    """Its words alone, without case or accents."""
    return _folded(" ".join(_WORD.findall(text)))


def phrases(query: str) -> list[Phrase]:
    """What stands in quotes, or between spaces as `src/a.py` does, is one phrase."""
    found = (_WORD.findall(inside or bare) for inside, bare in _PHRASE.findall(query))
    if wanted := [tuple(map(_folded, each)) for each in found if each]:
        return list(dict.fromkeys(wanted))
    raise Refusal("invalid", "Give a word to search for. Only letters and digits are searched.")


def excerpt(text: str, wanted: list[Phrase], room: int) -> str:
    """`room` characters around the place where most of the phrases stand together."""
    if len(text) <= room:
        return text
    found = list(_WORD.finditer(text))
    words = tuple(_folded(each[0]) for each in found)
    firsts = {phrase[0] for phrase in wanted}
    places = [
        (found[number].start(), phrase)
        for number, word in enumerate(words)
        if word in firsts
        for phrase in wanted
        if words[number : number + len(phrase)] == phrase
    ]

    def company(number: int) -> int:
        end = places[number][0] + room // 2
        return len({phrase for at, phrase in places[number : number + 50] if at < end})

    best = places[max(range(len(places)), key=company)][0] if places else 0
    start = max(0, min(best - room // 3, len(text) - room))
    end = start + room
    return ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")


def _folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    return _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold())
