"""Playing blocks on a Ray cluster. Needs the `ray` extra, and this package on every node."""

import collections
import contextlib
import os
import socket
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import urlsplit

from president_env.arena.matches import Block
from president_env.arena.workers import Played, parcels, play_parcels
from president_env.errors import PresidentError, brief, require
from president_env.version import exact_version

RETRIES = 10  # of a block whose worker died
AHEAD = 1024  # blocks under way, whose results wait for their turn


def play_on_ray(blocks: Sequence[Block], address: str) -> Iterator[Played]:
    """Yield outcomes in the blocks' order. A block is a pure function, so a retry is exact."""
    packed, bare = parcels(blocks)
    with connected(address.strip()) as ray:
        stored = list(map(ray.put, packed))  # so that weights travel once to each node
        task = ray.remote(max_retries=RETRIES)(_play_remotely)
        pending: collections.deque[Any] = collections.deque()
        try:
            for block, numbers in bare:
                pending.append(task.remote(block, exact_version(), *(stored[n] for n in numbers)))
                if len(pending) > AHEAD:
                    yield ray.get(pending.popleft())
            while pending:
                yield ray.get(pending.popleft())
        except ray.exceptions.RayError as error:
            cause = getattr(error, "cause", error)
            told = isinstance(cause, PresidentError)
            raise PresidentError(str(cause) if told else f"Ray failed: {cause}") from None
        finally:
            for unwanted in pending:
                ray.cancel(unwanted)


def _play_remotely(block: Block, version: str, *packed: bytes) -> Played:
    check_node(version)
    return play_parcels(block, *packed)


def check_node(version: str) -> None:
    """Refuse to work on a node whose code is not the very same as the sender's."""
    if (installed := exact_version()) != version:
        raise PresidentError(f"A node has president-env {installed}, and this machine {version}.")


@contextlib.contextmanager
def connected(address: str) -> Iterator[Any]:
    """Yield the `ray` module, joined to the cluster at this address."""
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    host = None if address == "auto" else _answering_host(address)
    if host in ("127.0.0.1", "localhost"):
        # Otherwise Ray swaps loopback for an outside address, which it looks up. Read at import.
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    ray = require("ray", "ray")
    if ray.is_initialized():  # the caller's own connection stays as it is
        yield ray
        return
    try:
        ray.init(address, logging_level="error", log_to_driver=False)
    except (ConnectionError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
        raise PresidentError(f"Cannot join the Ray cluster at {address}: {error}") from None
    try:
        yield ray
    finally:
        ray.shutdown()


def _answering_host(address: str) -> str:
    """Return the host if it answers, since Ray would retry a wrong address for many minutes."""
    try:
        parts = urlsplit(address if "//" in address else f"//{address}")
        if not parts.hostname or not parts.port:
            raise ValueError
        socket.create_connection((parts.hostname, parts.port), timeout=10).close()
    except ValueError:
        raise PresidentError(f"A Ray address is HOST:PORT or auto, not {brief(address)}.") from None
    except OSError as error:
        raise PresidentError(f"No Ray cluster answers at {address}: {error}.") from None
    return parts.hostname
