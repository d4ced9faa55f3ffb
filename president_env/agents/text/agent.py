"""`text_agent`: an agent made of a function from a prompt to a reply."""

import collections
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from president_env.agents.seating import substitutes
from president_env.agents.text.replies import read_move
from president_env.encoding.fields import Encoding
from president_env.encoding.lists import lists_of
from president_env.encoding.notation import move_name
from president_env.encoding.prompt import LEGAL_MOVES
from president_env.encoding.versions import encoding_of
from president_env.engine.asking import Context
from president_env.errors import PresidentError, brief, whole_number
from president_env.options import Rules, make_rules
from president_env.pickling import Picklable

PAUSES = (1.0, 4.0, 16.0)  # seconds before each new try of a call that has raised
PATIENCE = 32  # decisions. If none of the first so many gets a usable reply, the run stops.
# Actions keep their numbers, so these three read the moves of every table.
_NOTATIONS = (
    encoding_of(Rules(jokers=2), 1),
    encoding_of(Rules(equal_rank="higher_suit"), 1),
    encoding_of(make_rules("daihinmin")),
)


class TextAgent(Picklable):
    """What `text_agent` returns.

    Attributes:
        counts: so far, its `decisions`; how many of them were `asked_again`, and were `unusable`
            even then; and the `failed_calls` that were tried again.
    """

    def __init__(self, ask: Callable[[str], str], workers: int) -> None:
        self.ask, self.workers, self.name = ask, workers, getattr(ask, "__name__", "text_agent")
        self.counts = dict.fromkeys(("decisions", "asked_again", "unusable", "failed_calls"), 0)

    def act(self, observations: np.ndarray, masks: np.ndarray, context: Context) -> np.ndarray:
        legal = lists_of(np.asarray(masks))
        notation = next(e for e in _NOTATIONS if e.actions >= np.shape(masks)[1])
        actions = substitutes(legal, notation.pass_action).astype(np.int64)
        rows, prompts = np.flatnonzero(legal[:, 1:2] >= 0).tolist(), context.text
        tallies = {row: collections.Counter[str]() for row in rows}

        context.unusable = np.zeros(len(legal), bool)
        all_unusable = self.counts["unusable"] == self.counts["decisions"]

        def decide(row: int) -> tuple[int | None, str]:
            return self._decide(prompts[row], legal[row], notation, tallies[row])

        threads = ThreadPoolExecutor(self.workers)
        try:
            decided = (threads.map if self.workers > 1 else map)(decide, rows)
            for done, (row, (action, reply)) in enumerate(zip(rows, decided, strict=True), 1):
                if action is None:
                    context.unusable[row] = True
                else:
                    actions[row], all_unusable = action, False
                if all_unusable and self.counts["decisions"] + done >= PATIENCE:
                    raise PresidentError(
                        f"None of its first {PATIENCE} decisions got a reply that could be used. "
                        f"The last reply was {brief(reply)}."
                    )
        finally:
            threads.shutdown(cancel_futures=True)
            for name in self.counts:
                self.counts[name] += sum(tally[name] for tally in tallies.values())
        return actions

    def save_memory(self) -> dict[str, int]:
        return self.counts

    def load_memory(self, saved: dict[str, int]) -> None:
        self.counts = saved

    def _decide(
        self, prompt: str, legal: np.ndarray, notation: Encoding, tally: collections.Counter[str]
    ) -> tuple[int | None, str]:
        """Ask for a move, twice if need be. Return the action, or None, and the last reply."""
        moves = prompt.rpartition("\n")[2]
        giving, question = moves.startswith(f"{LEGAL_MOVES}give"), prompt
        tally["decisions"] += 1
        for outcome in ("asked_again", "unusable"):
            reply = self._reply(question, tally)
            try:
                if (action := read_move(reply, notation, giving)) in legal:
                    return action, reply
                reason = f"{move_name(notation, action, giving)} is not a legal move now."
            except PresidentError as error:
                reason = str(error)
            tally[outcome] += 1
            question = f"{prompt}\n\nYour reply could not be used. {reason}\n{moves}"
        return None, reply

    def _reply(self, prompt: str, tally: collections.Counter[str]) -> str:
        for pause in PAUSES:
            try:
                reply = self.ask(prompt)
                break
            except Exception:
                tally["failed_calls"] += 1
                time.sleep(pause)
        else:
            reply = self.ask(prompt)
        if not isinstance(reply, str | None):
            raise PresidentError(f"ask must return the reply as text, not {brief(reply)}.")
        return reply or ""


def text_agent(ask: Callable[[str], str], workers: int = 8) -> TextAgent:
    """Make an agent that puts `context.text` to `ask`, and plays the move in the reply.

    A reply must end with a marked move, such as a line "Move: 77", or be a move and nothing else.
    Otherwise, or if that move is illegal, it asks once more with the reason. After that it passes,
    or else plays its lowest move, which results count as an illegal move. A run stops if no reply
    can be used, or if a call still raises after three more tries.

    Args:
        ask: a function from a prompt to a reply.
        workers: how many calls may run side by side, in threads.
    """
    if not callable(ask):
        raise PresidentError(f"ask must be a function from a prompt to a reply, not {brief(ask)}.")
    return TextAgent(ask, whole_number("workers", workers, 1, 1024))
