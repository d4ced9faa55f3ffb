"""Players' names, made short enough for a seat without losing what tells them apart."""

import re
from collections.abc import Sequence

LONGEST = 14


def short_names(names: Sequence[str]) -> list[str]:
    """Shorten the agents' names to fit a seat, and keep different ones apart."""
    texts = {name: _last_part(name) for name in names}
    parts = list(texts.values())
    texts = {name: part if parts.count(part) == 1 else name for name, part in texts.items()}
    return [_cut(texts[name], set(texts.values()) - {texts[name]}) for name in names]


def _last_part(name: str) -> str:
    """Return a long name's file, folder or class, without options."""
    if len(name) <= LONGEST:
        return name
    return re.split(r"[/\\:]", name.partition("[")[0].rstrip("/\\"))[-1] or name


def _cut(text: str, others: set[str]) -> str:
    """Cut a name from the word where it differs from the one most like it, or else to its end."""
    if len(text) <= LONGEST:
        return text
    starts = (text[:end] for end in range(min(len(text), 500), 0, -1))
    shared = next((start for start in starts if any(o.startswith(start) for o in others)), "")
    if len(shared) < LONGEST // 2:
        return "…" + text[1 - LONGEST :]
    rest = text[len(re.sub(r"[^\W_]{1,6}$", "", shared)) :] or text[1 - LONGEST :]
    return "…" + (rest if len(rest) < LONGEST else rest[: LONGEST - 2] + "…")
