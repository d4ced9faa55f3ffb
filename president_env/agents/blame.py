"""Calling a user's agent, so that its failure is told as its own and at its own line."""

import contextlib
import sysconfig
import traceback
from collections.abc import Iterator
from pathlib import Path

from president_env.engine.asking import Agent
from president_env.errors import PresidentError

FAILURES = (Exception, SystemExit)  # an agent's sys.exit(0) must not pass for our success
_OURS = str(Path(__file__).parent.parent)
_LIBRARIES = (*map(sysconfig.get_path, ("stdlib", "purelib", "platlib")), "<frozen")


class AgentError(PresidentError):
    """An agent crashed or played illegally. The message has its name and the position."""


def cause(error: BaseException) -> str:
    """Return the error, and the last line that the user wrote on the way to it."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if not frame.filename.startswith((_OURS, *_LIBRARIES))]
    lines = [f"\n  {frame.filename}, line {frame.lineno}: {frame.line}" for frame in own[-1:]]
    return "".join([f"{type(error).__name__}: {error}", *lines])


@contextlib.contextmanager
def blaming(name: str) -> Iterator[None]:
    """Raise whatever fails within the block as an `AgentError` that names this agent."""
    try:
        yield
    except FAILURES as error:
        raise AgentError(f"Agent {name} crashed with {cause(error)}") from error


def reseed(agent: Agent, seed: int) -> Agent:
    """Call the agent's optional `seed` method."""
    if callable(method := getattr(agent, "seed", None)):
        with blaming(type(agent).__name__):
            method(seed)
    return agent
