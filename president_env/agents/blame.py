"""Calling a user's agent, so that its failure is told as its own and at its own line."""

import contextlib
import os
import sysconfig
import traceback
from collections.abc import Iterator
from pathlib import Path

from president_env.engine.asking import Agent
from president_env.errors import PresidentError

FAILURES = (Exception, SystemExit)  # an agent's sys.exit(0) must not pass for our success
_OURS = f"{Path(__file__).parent.parent}{os.sep}"
_LIBRARIES = (*map(sysconfig.get_path, ("stdlib", "purelib", "platlib")), "<frozen")


class AgentError(PresidentError):
    """An agent crashed or played illegally. The message has its name and the position."""


def is_users_file(path: str) -> bool:
    """Return whether a file of code is neither ours nor an installed library's."""
    return not path.startswith((_OURS, *_LIBRARIES))


def cause(error: BaseException) -> str:
    """Return the error, and the last line that the user wrote on the way to it."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if is_users_file(frame.filename)]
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
