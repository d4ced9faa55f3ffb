"""A frame as a picture. Needs the `plot` extra."""

import functools
import math
from collections.abc import Sequence
from pathlib import Path

import matplotlib
from PIL import Image, ImageDraw, ImageFont

from president_env.card_text import counted, pretty
from president_env.render.frames import Frame, to_beat
from president_env.render.text import order_in_force, status

WIDTH, HEIGHT = 880, 608  # multiples of 16, as video codecs like
FINE = 2  # drawn this much larger and then reduced, for smooth edges
GOLD, PALE, DIM = "#f2c14e", "#f4f1e8", "#b5cfc0"


@functools.cache
def _font(size: int, bold: bool) -> ImageFont.FreeTypeFont:
    """Return matplotlib's own font, which has the suit signs on every machine."""
    name = "DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf"
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts", "ttf", name), size * FINE)


class _Canvas:
    def __init__(self) -> None:
        self.image = Image.new("RGB", (WIDTH * FINE, HEIGHT * FINE), "#10231c")
        self.draw = ImageDraw.Draw(self.image)

    def box(self, x: float, y: float, w: float, h: float, radius: int, *style: str | int) -> None:
        """Draw a box centred on (x, y). The style is a fill, and maybe an outline and its width."""
        corners = [FINE * at for at in (x - w / 2, y - h / 2, x + w / 2, y + h / 2)]
        self.draw.rounded_rectangle(corners, radius * FINE, *style)  # type: ignore[arg-type]

    def text(
        self,
        x: float,
        y: float,
        text: str,
        size: int,
        fill: str,
        bold: bool = False,
        room: int = 840,
    ) -> None:
        font, text = _font(size, bold), " ".join(text[:200].split())
        while font.getlength(text) > room * FINE:
            text = text[:-2] + "…"
        self.draw.text((x * FINE, y * FINE), text, fill, font, "mm")

    def cards(self, x: float, y: float, cards: Sequence[str | None], width: int, room: int) -> None:
        """Draw a fan of cards, in which None is face down."""
        step = min(width * 0.6, (room - width) / max(len(cards) - 1, 1))
        height, size = width * 1.42, int(width * 0.32)
        for at, card in enumerate(cards):
            centre = x + (at - (len(cards) - 1) / 2) * step
            if card is None:
                self.box(centre, y, width, height, 4, "#27477a", PALE, 3)
                continue
            self.box(centre, y, width, height, 4, "#fffdf7", "#77736a", 2)
            face = "★★" if card[0] == "X" else pretty([card])
            ink = "#c62828" if card[1] in "DHR" else "#1b1b1f"
            left, top = centre - width * 0.27, y - height * 0.34
            self.text(left, top, face[:-1], size - 2 * (card[0] == "T"), ink, True)
            self.text(left, top + size * 1.1, face[-1], size, ink)
            if at == len(cards) - 1:
                self.text(
                    centre + width * 0.16, y + height * 0.22, face[-1], int(width * 0.55), ink
                )


def draw_frame(frame: Frame, note: str = "") -> Image.Image:
    """Draw the table with the frame's `seer` at the bottom, and a `note` under it."""
    canvas, seating = _Canvas(), frame["seating"]
    canvas.box(WIDTH / 2, 300, 850, 520, 150, "#1d6b47", "#5b3a21", 18)
    heading = [f"Hand {frame['hand']}", frame["rules"], *frame["in_force"]]
    canvas.text(WIDTH / 2, 20, " · ".join(filter(None, [*heading, order_in_force(frame)])), 14, DIM)
    bottom = seating.index(frame["seer"] or 0)
    for at in range(len(seating)):
        angle = 2 * math.pi * at / len(seating)
        x, y = -math.sin(angle), math.cos(angle)
        x = math.copysign(min(abs(x) * 1.25, 1), x)
        _draw_seat(
            canvas, frame, seating[(bottom + at) % len(seating)], 440 + 290 * x, 300 + 185 * y
        )
    if top := to_beat(frame):
        canvas.cards(WIDTH / 2, 292, top["cards"], 62, 200)
        owner = frame["players"][top["player"]]["name"]
        if top["joker"]:
            owner += f": joker {top['joker']}"
        canvas.text(WIDTH / 2, 352, owner, 12, DIM, room=200)
    canvas.text(WIDTH / 2, 574, " ".join(event["text"] for event in frame["events"]), 14, PALE)
    canvas.text(WIDTH / 2, 594, note, 13, GOLD)
    return canvas.image.reduce(FINE)


def _draw_seat(canvas: _Canvas, frame: Frame, number: int, x: float, y: float) -> None:
    """Draw a player's cards and name plate around (x, y)."""
    player, acting = frame["players"][number], number == frame["turn"]
    hidden = player["hand"] is None
    cards: Sequence[str | None] = player["hand"] or [None] * player["cards"]
    canvas.cards(x, y - 26, cards, 36, 150 if hidden else 250)
    canvas.box(x, y + 27, 220, 42, 10, "#0f2b20", GOLD if acting else "#2f5a48", 4)
    name = " · ".join(filter(None, [player["name"], player["title"]]))
    canvas.text(x, y + 18, name, 13, GOLD if acting else PALE, True, 208)
    facts = [
        counted(player["score"], "point"),
        counted(player["sips"], "sip") * frame["drinking"],
        status(player),
    ]
    canvas.text(x, y + 36, " · ".join(filter(None, facts)), 11, DIM, room=208)
    if player["hat"]:
        canvas.box(x - 108, y + 2, 20, 22, 2, "#111111", PALE, 1)
        canvas.box(x - 108, y + 14, 34, 5, 2, "#111111", PALE, 1)
