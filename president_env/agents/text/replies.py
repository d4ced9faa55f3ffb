"""Reading the one move that a reply chooses, however many others its reasoning names."""

import contextlib
import re

from president_env.encoding.fields import Encoding
from president_env.encoding.notation import move_name, parse_move
from president_env.errors import PresidentError

LONGEST_REPLY = 1_000_000  # characters

_VERB = r"(?:play|lead|lay|choose|(?=pass|give|decree))"
# The ways to mark a move, from the plainest down. The first kind that a reply has decides.
_MARKS = (
    (
        r"<(?:move|answer)>([^<]{1,200})</",
        r"\\boxed\{(?:\\text\{)?([^{}]{1,200})\}",
        r"\b(?:move|answer)(?:[*_\"]{0,2} ?:| is:?)[*_]{0,2}\s{0,9}([^\n]{1,200})",
    ),
    (
        rf"(?:^|[.!:,;]|\bso|\bthen)[ *]{{0,4}}I(?:['’]ll| will)? {_VERB}([^\n.!]{{1,200}})",
        r"^([^\n]{1,200})\Z",  # a last line that is nothing else
    ),
    (r"\*\*([^*\n]{1,200})\*\*", r"\[([^\[\]\n]{1,200})\]", r"`([^`\n]{1,200})`"),
)
_EMPHASIS = 2  # the last of those kinds, which reasoning uses too
_DOUBT = re.compile(r"\b(?:or|if|not|never|avoid|instead of|rather than)\b|n['’]t\b|\?", re.I)
_MOVE = r"(?:\d|pass\b|[tjqkax]+[dchs]?\b)"  # how one begins
_ANOTHER = re.compile(rf"\bor\W+{_MOVE}", re.I)
_ANY_MOVE = re.compile(r"\b(?:\d+|pass|[TJQKAX]{2,4}|[2-9TJQKA][DCHS])\b")
_SECOND_THOUGHT = re.compile(r"\b(?:wait|actually|on second thoughts?)\b", re.I)
_REMARK = re.compile(rf"[.!;(—–]| - | (?:because|since|as|so|to|which)\b|, (?!{_MOVE})", re.I)
_WRAPPING = re.compile(r"(?<!=)\*|[\[\]{}`\"']|\b_+|_+\b|^\W*(?:(?:play|the|my|an?(?! a\b)) )+")


def read_move(reply: str, encoding: Encoding, giving: bool) -> int:
    """Return the action that a reply chooses. If it chooses none or several, the error says why."""
    if len(reply) > LONGEST_REPLY:
        raise PresidentError(f"The reply has over {LONGEST_REPLY:,} characters.")
    reply = reply.rpartition("</think>")[2].strip().removesuffix("```").strip()
    for kind, patterns in enumerate(_MARKS):
        actions, end = set[int](), 0
        for pattern in patterns:
            for found in re.finditer(pattern, reply, re.I | re.M):
                if kind == _EMPHASIS and _DOUBT.search(_sentence_of(found)):
                    continue
                if named := _named(found[1], encoding, giving):
                    actions, end = actions | named, max(end, found.end())
        if len(actions) > 1:
            names = (move_name(encoding, action, giving) for action in sorted(actions))
            raise PresidentError(f"The reply chooses more than one move: {' and '.join(names)}.")
        if actions and (_ANY_MOVE if kind == _EMPHASIS else _SECOND_THOUGHT).search(reply, end):
            break
        if actions:
            return actions.pop()
    raise PresidentError("The reply does not choose a move.")


def _sentence_of(found: re.Match[str]) -> str:
    """Return the words round a mark, from the start of its sentence to the end of its clause."""
    before = found.string[max(found.start() - 300, 0) : found.start()]
    after = found.string[found.end() : found.end() + 300]
    return re.split(r"[.!?\n]|, so\b", before)[-1] + " " + re.split(r"[.!,\n]", after)[0]


def _named(marked: str, encoding: Encoding, giving: bool) -> set[int]:
    """Return the action, if any, that some marked words name before they go on to a remark."""
    words = _WRAPPING.sub("", _REMARK.split(marked)[0].strip())
    plural = not encoding.suits and re.search(r"(?<![a-z]{2})s$", words.strip())  # "7s" is no 7♠
    with contextlib.suppress(PresidentError):
        return set() if plural or _ANOTHER.search(marked) else {parse_move(encoding, words, giving)}
    return set()
