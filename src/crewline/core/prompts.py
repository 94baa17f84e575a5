"""What can be told from words without a model: an assent, a rule, a finding, a job's name.

These guesses only decide what is set beside a message and what is cut first. They hide nothing.
"""

import re
from collections.abc import Sequence

from crewline.core.text import abridged

OURS = "[Crewline] "
"""A prompt that Crewline submits, other than a wake-up, starts so and is not the operator's."""
MAX_TITLE = 80

_FEW_WORDS, _SHORT = 4, 200
_ASSENT = re.compile(
    r"\W*(?:y|yes|yeah|yep|ok|okay|sure|fine|good|great|agreed?|approved?|lgtm|sounds good|please"
    r" do|go (?:ahead|on|for|with)|do (?:it|that|both|all)|proceed|continue|carry on|keep going"
    r"|thanks?|no|nope|option|the (?:first|second|third|last|former|latter)|\d)\b",
    re.IGNORECASE,
)
_RULE_WORDS = (
    r"never|always|don['\u2019]?t|do not|must|only|avoid|make sure|remember|keep|leave|stop"
    r"|instead|prefer|from now on|rule|important"
)
_RULE = re.compile(rf"\b(?:{_RULE_WORDS}|not|no|should\w*)\b", re.IGNORECASE)
_ASIDE = re.compile(
    rf"\W*(?:{_RULE_WORDS}|also|and|but|oh|btw|by the way|note|one more|actually|wait|use|we|i"
    r"|the|that|this|it|here)\b",
    re.IGNORECASE,
)
_CONCLUSION = re.compile(
    r"\b(?:found|finding|turns? out|because|cause|instead|decid|decision|chose|dead end|gotcha)",
    re.IGNORECASE,
)
_DETAIL = re.compile(
    r"\b(?:must|never|only|not|\w+n['\u2019]t|fail|bug|note|important|assum|plan)|[\d`_/]",
    re.IGNORECASE,
)
_SENTENCE = re.compile(r"\S[^\n]*?(?:[.!?](?=\s|\Z)|(?=\n)|\Z)")
_LABEL = re.compile(r"\[(?:Image|Pasted text) #\d+[^\]\n]{0,30}\]")
_PASTED_BRIEF = re.compile(
    r'<crewline-brief id="(b-[0-9a-z]{12})"[^\n]{0,500}+\n'
    r'.*?(?:</crewline-brief id="\1">|\Z)',
    re.DOTALL,
)


def is_short_answer(text: str) -> bool:
    """Whether it means little without what the agent had just said."""
    is_terse = len(text.split()) <= _FEW_WORDS and not has_rule(text)
    return len(text) <= _SHORT and (is_terse or bool(_ASSENT.match(text)))


def has_rule(text: str) -> bool:
    return bool(_RULE.search(text))


def rules_in(text: str) -> list[str]:
    return list(filter(has_rule, _sentences(text)))


def findings_in(text: str) -> list[str]:
    """An agent's sentences that conclude something, and then those with a detail."""
    sentences = _sentences(text)
    return [*filter(_CONCLUSION.search, sentences), *filter(_DETAIL.search, sentences)]


def title_for(prompts: Sequence[str]) -> str:
    """From the latest that sets a job: no assent, question or aside. Failing that, the first."""
    found = (_SENTENCE.search(_LABEL.sub("", each[:2000])) for each in prompts)
    openings = [each[0] for each in found if each]
    requests = [each for each in openings if not _ASSENT.match(each)] or openings
    jobs = [each for each in requests if not (_ASIDE.match(each) or each.endswith("?"))]
    told_in_full = [each for each in jobs if len(each.split()) > 2] or jobs
    best = next(iter(told_in_full[-1:] or requests), "")
    return abridged(best.removesuffix("."), MAX_TITLE)


def briefs_in(text: str) -> list[str]:
    """The ids of the briefs that have been pasted into a prompt."""
    return _PASTED_BRIEF.findall(text)


def without_briefs(text: str) -> str:
    """A pasted brief quotes tools and agents, and must not become the operator's words."""
    return _PASTED_BRIEF.sub(r"[brief \1 was pasted here]", text)


def _sentences(text: str) -> list[str]:
    return [each for each in _SENTENCE.findall(text) if len(each) <= 2 * _SHORT]
