"""Questions for the operator: how they read, and what a typed answer means."""

import re
from collections.abc import Sequence

from crewline.core.errors import Refusal
from crewline.core.views import Question


def as_text(questions: Sequence[Question]) -> str:
    lines = []
    for number, question in enumerate(questions, 1):
        label = f"Q{number}. " if len(questions) > 1 else ""
        lines.append(label + question.text + (" (one or more)" if question.multiple else ""))
        for place, option in enumerate(question.options, 1):
            lines.append(f"  {f'{place})' if _is_numbered(question) else '-'} {option}")
    return "\n".join(lines)


def answer_text(questions: Sequence[Question], typed: Sequence[str]) -> str:
    """It goes out in the operator's name, so it repeats no words that they did not choose."""
    if len(questions) == 1:
        typed = [" ".join(typed)]  # an answer that was typed without quotes
    if len(typed) != len(questions) or not all(each.strip() for each in typed):
        several = (
            f"{len(questions)} answers, in order, each" if len(questions) > 1 else "an answer:"
        )
        raise Refusal("invalid", f"Give {several} a choice or text in quotes.")
    answers = [_meaning(*pair) for pair in zip(questions, typed, strict=True)]
    if len(answers) == 1:
        return answers[0]
    return "\n".join(f"Q{number}. {answer}" for number, answer in enumerate(answers, 1))


def _meaning(question: Question, typed: str) -> str:
    choices = {option.casefold(): option for option in question.options}
    if _is_numbered(question):
        choices |= {str(place): option for place, option in enumerate(question.options, 1)}
    word = typed.strip().casefold()
    if word in choices:
        return choices[word]
    for separator in (r"\s*,\s*", r"[\s,]+") if question.multiple else ():
        parts = re.split(separator, word)
        if all(part in choices for part in parts):
            return "; ".join(dict.fromkeys(choices[part] for part in parts))
    return typed


def _is_numbered(question: Question) -> bool:
    """Among the options 2, 4 and 8, an answer of 3 must not mean 8."""
    return not any(re.match(r"\s*\d", option) for option in question.options)
