"""A game record as frames, as a page and as a GIF."""

import base64
import contextlib
import gzip
import itertools
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from president_env.agents.registry import Entrant
from president_env.agents.seating import Seating
from president_env.arena.records import Record, checked_actions, start_of
from president_env.encoding.explain import for_players
from president_env.engine.game import Game
from president_env.errors import PresidentError, require
from president_env.files import FileKind, PathLike, replacing
from president_env.options import Rules
from president_env.play.names import short_names
from president_env.play.review import Choice, choice_at
from president_env.play.seat import ranked_moves
from president_env.render.frames import Frame, frame_of, frames_after
from president_env.render.narration import Narrator, move_words

STATIC = Path(__file__).parent / "static"
MAX_MOVES, MAX_GIF_FRAMES = 50_000, 2_000
GIF_MILLISECONDS = 800
PAGE = FileKind("a replay page", rb"<!doctype html>.{0,200}<title>President replay<")
GIF = FileKind("a GIF", rb"GIF8")


def by_cards(moves: Sequence[tuple[str, float]]) -> list[tuple[str, float]]:
    """Rank the moves, with all the declarations of a joker counted for the likeliest of them."""
    merged: dict[str, tuple[str, float]] = {}
    for move, probability in moves:
        cards = re.sub("X=.*", "X", move)
        likeliest, total = merged.get(cards, (move, 0))
        merged[cards] = likeliest, total + probability
    return sorted(merged.values(), key=lambda move: -move[1])


def preferences_line(name: str, moves: Sequence[tuple[str, float]]) -> str:
    """Word an agent's four likeliest moves."""
    liked = (f"{move_words(move)} ({p:.0%})" for move, p in by_cards(moves)[:4] if p >= 0.005)
    return f"{name} would play: {', '.join(liked)}"


def _turns(record: Record, seer: int | None) -> Iterator[tuple[Narrator, list[Frame], int | None]]:
    """Yield the frames that lead up to each move, and its action; at the end, None."""
    if sum(map(len, record.moves)) > MAX_MOVES:
        raise PresidentError(f"A replay shows at most {MAX_MOVES:,} moves.")
    match = start_of(record)
    narrator = Narrator(Game(match), discreet=True)
    names = [f"{name} {p}" for p, name in enumerate(short_names(record.players))]
    frames = [frame_of(narrator, seer, names)]
    for action, move in zip(
        checked_actions(record, match), itertools.chain(*record.moves), strict=True
    ):
        with contextlib.suppress(PresidentError):  # suits decide nothing, so wrong ones do no harm
            narrator.choose_suits(action, move)
        yield narrator, frames, action
        match.play(action)
        narrator.follow()
        frames = frames_after(frames[-1], narrator)
    yield narrator, frames, None


def record_frames(record: Record, seer: int | None, adviser: Entrant | None) -> list[Frame]:
    """Return a record's frames, with the adviser's `note` before moves that `seer` can judge."""
    frames, seating = list[Frame](), None
    for narrator, latest, action in _turns(record, seer):
        frames += latest
        if adviser and action is not None and seer in (None, narrator.game.player):
            seating = seating or Seating(narrator.match.engine, [(adviser.build(0), adviser.name)])
            frames[-1]["note"] = preferences_line(
                adviser.name, ranked_moves(seating, narrator.game)
            )
    return frames


def recorded_choices(record: Record, player: int) -> dict[int, list[Choice]]:
    """Return a player's choices in a record, by the number of the hand, from 1."""
    made: dict[int, list[Choice]] = {hand + 1: [] for hand in range(len(record.moves))}
    for narrator, frames, action in _turns(record, player):
        if action is not None and narrator.game.player == player:
            made[frames[-1]["hand"]] += choice_at(narrator, frames[-1], action)
    return made


def replay_page(rules: Rules, frames: Sequence[Frame]) -> str:
    """Return one self-contained page that steps through these frames."""
    page = (STATIC / "replay.html").read_text("utf-8")
    for name in ("table.css", "table.js", "replay.js"):
        page = page.replace(f"/* {name} */", (STATIC / name).read_text("utf-8"))
    hands = [list(hand) for _, hand in itertools.groupby(frames, lambda frame: frame["hand"])]
    replay = json.dumps({"rules": for_players(rules), "hands": hands})
    # As base64, no player's name can close the script that holds it.
    packed = base64.b64encode(gzip.compress(replay.encode(), mtime=0))
    return page.replace("/* replay */", packed.decode())


def write_gif(path: PathLike, frames: Sequence[Frame]) -> None:
    """Write the frames as an animated picture, atomically."""
    require("matplotlib", "plot")
    from president_env.render.picture import draw_frame

    if len(frames) > MAX_GIF_FRAMES:
        raise PresidentError(f"A GIF holds at most {MAX_GIF_FRAMES:,} steps. Choose one --hand.")
    pictures = (draw_frame(frame, frame.get("note", "")).quantize(64, 2) for frame in frames)
    with replacing(path) as scratch:
        options = {"append_images": pictures, "duration": GIF_MILLISECONDS, "loop": 0}
        next(pictures).save(scratch, "gif", save_all=True, **options)
