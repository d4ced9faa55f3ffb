"""Reading a reply's move, by one rule: the reply ends with a marked move, or is only a move.

Nothing is inferred from prose, since any sentence about a move may be about one that is not played.
"""

import re

from president_env.encoding.fields import Encoding
from president_env.encoding.notation import parse_move
from president_env.errors import PresidentError, brief

LONGEST_ANSWER = 200  # characters, with its mark and wrapping. Only so many at the end are read.

_REASONING_TAG = re.compile(r"[<\[](/?)(?:think|thinking|thought|reasoning)[>\]]", re.IGNORECASE)
_WRAPPING = r"""[\s*_`"'“”‘’$()\[\]{}]"""  # of Markdown, LaTeX and JSON
_END = rf"(?:{_WRAPPING}|[.!])*\Z"
# A label starts its line or sentence, so "The opponent's last move: 9" has none.
_LABEL = r"(?:^|(?<=[.!?] ))[-#>*_` ]*(?:final )?(?:move|answer)[*_` ]*:"
_MARKED_ANSWERS = [
    re.compile(pattern, re.IGNORECASE | re.MULTILINE)
    for pattern in (
        rf"<(?:move|answer)>([^<]*)</(?:move|answer)>{_END}",
        rf"\\boxed\{{(?:\\text\{{)?([^{{}}]*)\}}{_END}",
        rf'"(?:move|answer)"\s*:\s*"([^"]*)"{_END}',
        rf"{_LABEL}[*_`\s]*([^\n:]*)[`\s]*\Z",
    )
]
_WRAPPED_MOVE = re.compile(rf"{_WRAPPING}*(.*?(?:=\*)?){_END}", re.DOTALL)  # X=* keeps its star
# People may type these for cards, but a model may mean "7 or 77", "sevens" and "one joker".
_LIST_OR_ARTICLE = re.compile(r"[,\n]|^a\s+[a-z]{3}", re.IGNORECASE)
_PLURAL = re.compile(r"(?<![a-z]{2})s$")


def read_move(reply: str, encoding: Encoding, giving: bool) -> int:
    """Return the action that a reply chooses, or raise an error that tells the model why not."""
    answer = _after_reasoning(reply).strip()
    start = max(len(answer) - LONGEST_ANSWER, 0)
    for pattern in _MARKED_ANSWERS:
        if marked := pattern.search(answer, start):
            return _one_move(marked[1], encoding, giving)
    no_answer = PresidentError('It does not end with a line "Move: " and one move.')
    if len(answer) > LONGEST_ANSWER:
        raise no_answer
    try:
        return _one_move(answer, encoding, giving)
    except PresidentError:
        raise no_answer from None


def _after_reasoning(reply: str) -> str:
    """Return what follows the reply's reasoning. If that was cut off, nothing follows it."""
    *earlier, rest = _REASONING_TAG.split(reply)
    cut_off = bool(earlier) and earlier[-1] != "/"
    return "" if cut_off else rest


def _one_move(text: str, encoding: Encoding, giving: bool) -> int:
    """Return the action that a text spells, with nothing but wrapping round it."""
    move = _WRAPPED_MOVE.sub(r"\1", text, count=1)
    if _LIST_OR_ARTICLE.search(move) or not encoding.suits and _PLURAL.search(move):
        raise PresidentError(f"{brief(move)} is not one move, written as it is listed.")
    return parse_move(encoding, move, giving)
