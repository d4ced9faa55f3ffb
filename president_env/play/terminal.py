"""Playing, and stepping through a replay, at a terminal."""

import time
from collections.abc import Callable, Sequence

from rich.console import Console
from rich.text import Text

from president_env.errors import PresidentError
from president_env.play.replay import preferences_line
from president_env.play.seat import Seat
from president_env.render.frames import Frame
from president_env.render.text import describe_frame

PACE = 0.5  # seconds for another player's move
HELP = "Type a move such as {}, p (pass) or none (no decree); or hint, or quit."


def _coloured(text: str) -> Text:
    coloured = Text(text)
    coloured.highlight_regex(r"(?m)^> .*?  ", "bold yellow")
    coloured.highlight_regex(r"(10|[2-9JQKA])[♦♥]", "bold red")
    coloured.highlight_regex(r"(10|[2-9JQKA])[♣♠]", "bold cyan")
    return coloured


def _ask(console: Console, prompt: str) -> str:
    try:
        return console.input(prompt, markup=False).strip()
    except EOFError:
        return "quit"


def play(seat: Seat, on_finish: Callable[[], object]) -> bool:
    """Play a match, and return whether it was finished. `on_finish` runs before that is shown."""
    console = Console(soft_wrap=True, highlight=False)
    how = HELP.format("7H, 7H 7S, 5H 6H X=7H" if seat.match.encoding.suits else "7, 77, 10 10")
    console.print(how, markup=False)
    frames = [seat.frame, *seat.wait()]
    while True:
        if seat.match.over:
            on_finish()
        for frame in frames:
            console.print(_coloured(" ".join(event["text"] for event in frame["events"])))
            time.sleep(PACE * console.is_terminal)
        if frames:
            console.print(_coloured("\n" + describe_frame(seat.frame, events=False)))
        if not (choices := seat.choices()):
            return True
        typed = _ask(console, f"Your move ({', '.join(choice['move'] for choice in choices)}): ")
        frames = []
        if typed.lower() in ("quit", "exit"):  # "q" is a queen
            return False
        if typed.lower() in ("hint", "h"):
            console.print(preferences_line(seat.adviser.name, seat.hint()), markup=False)
        elif typed.lower() in ("", "?", "help"):
            console.print(how, markup=False)
        else:
            try:
                frames = seat.play(typed) + seat.wait()
            except PresidentError as error:
                console.print(str(error), style="red", markup=False)


def step_through(frames: Sequence[Frame]) -> None:
    """Show the frames in the terminal, one at a time, as the reader asks for them."""
    console, at = Console(soft_wrap=True, highlight=False), 0
    while True:
        text = f"\nStep {at} of {len(frames) - 1}. {describe_frame(frames[at])}"
        console.print(_coloured(f"{text}\n{frames[at].get('note', '')}".rstrip()))
        typed = _ask(console, "Enter: next, b: back, a number: go there, q: quit > ").lower()
        if typed in ("q", "quit", "exit"):
            return
        step = {"": 1, "n": 1, "next": 1, "b": -1, "back": -1}.get(typed, 0)
        at = int(typed) if typed.isdecimal() and len(typed) < 10 else at + step
        at = min(max(at, 0), len(frames) - 1)
