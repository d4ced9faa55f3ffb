"""The jobs of a run as a process group of `torch.distributed`, on its Gloo back end.

Every socket is bound to one address, which is loopback unless the run is on a Ray cluster.
"""

import contextlib
import datetime
import os
import pickle
import socket
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from typing import Any

import psutil
import torch
from torch import Tensor
from torch.distributed import ProcessGroupGloo, TCPStore  # type: ignore[attr-defined]

from president_env.errors import PresidentError

# Gloo must not give up by itself, since a callback may take any time. A job that dies closes its
# sockets, which ends the others' wait at once. For one that falls silent, the first job looks at
# all of them this often.
FOREVER = datetime.timedelta(days=365)
BETWEEN_LOOKS = datetime.timedelta(seconds=1)


class LostContactError(Exception):
    """Another job of the group has gone."""


class Group:
    """The jobs of a run. Each method is a collective one: all the jobs must call it, in one order.

    Attributes:
        number: this job's.
        size: how many there are. With one, nothing is sent.
        seconds: the time that this job has spent sending, or waiting for the others.
    """

    def __init__(self) -> None:
        self.number, self.size, self.seconds = 0, 1, 0.0
        self._gloo: Any = None
        self._any_failed: Callable[[], object] = lambda: False

    @classmethod
    def joined(
        cls, store: Any, address: str, number: int, size: int, any_failed: Callable[[], object]
    ) -> "Group":
        """Meet the other jobs at the store, and listen for them on this machine's `address`."""
        group = cls()
        group.number, group.size, group._any_failed = number, size, any_failed
        with _gloo_bound_to(address), _threads_that_wait_their_turn():
            group._gloo = ProcessGroupGloo(store, number, size, FOREVER)
        return group

    def close(self) -> None:
        """Close the sockets, so that no other job waits for this one."""
        self._gloo = None

    def agree(self, what: str) -> None:
        """Check that all the jobs are about to do the same, since Gloo aborts on a mismatch."""
        self.totals(what)

    def totals(self, what: str, *numbers: float) -> list[float]:
        """Return the sums over all jobs of up to two numbers. `what` names them, for `agree`."""
        if self.size == 1:
            return list(numbers)
        code = zlib.crc32(what.encode()) % 2**16
        sums = torch.tensor([code, code**2, *numbers, 0, 0][:4], dtype=torch.float64)
        self.add_up(sums)
        if sums[:2].tolist() != [self.size * code, self.size * code**2]:
            raise PresidentError(
                f"The jobs are out of step: one is at {what}, and another is not. In a round, "
                "every job must take as many steps of the optimizer as the others."
            )
        return sums[2 : 2 + len(numbers)].tolist()

    def add_up(self, tensor: Tensor) -> None:
        """Replace a tensor on the CPU by its sum over all the jobs."""
        if self.size > 1:
            self._wait_for(self._gloo.allreduce([tensor]))

    def sent(self, thing: Any, sender: int = 0) -> Any:
        """Return the sender's object in every job. Only these jobs' own pickles are read."""
        if self.size == 1:
            return thing
        data = bytearray(pickle.dumps(thing) if self.number == sender else b"")
        length = torch.tensor([len(data)])
        self._wait_for(self._gloo.broadcast(length, sender))
        data = data or bytearray(int(length))
        self._wait_for(self._gloo.broadcast(torch.frombuffer(data, dtype=torch.uint8), sender))
        return thing if self.number == sender else pickle.loads(data)

    def _wait_for(self, work: Any) -> None:
        started = time.perf_counter()
        while not work.is_completed():
            with contextlib.suppress(RuntimeError):  # the time is up, or the work has failed
                work.wait(BETWEEN_LOOKS)
            if not work.is_completed() and self._any_failed():
                raise LostContactError
        try:
            work.wait()
        except RuntimeError as error:
            raise LostContactError from error
        self.seconds += time.perf_counter() - started


def serve_store(address: str) -> Any:
    """Start the store at which the jobs meet. torch's own would listen on every address."""
    listener = socket.create_server((address, 0))
    port = listener.getsockname()[1]
    return TCPStore(
        address, port, is_master=True, wait_for_workers=False, master_listen_fd=listener.detach()
    )


def join_store(address: str, port: int) -> Any:
    """Connect to the store that the first job serves."""
    return TCPStore(address, port)


@contextlib.contextmanager
def _gloo_bound_to(address: str) -> Iterator[None]:
    """Name the interface with this address, or Gloo would listen where the host's name points."""
    interfaces = psutil.net_if_addrs().items()
    names = [name for name, own in interfaces if any(one.address == address for one in own)]
    if not names:
        raise PresidentError(f"No network interface of this machine has the address {address}.")
    before = os.environ.get("GLOO_SOCKET_IFNAME")
    os.environ["GLOO_SOCKET_IFNAME"] = names[0]
    try:
        yield
    finally:
        del os.environ["GLOO_SOCKET_IFNAME"]
        if before is not None:
            os.environ["GLOO_SOCKET_IFNAME"] = before


@contextlib.contextmanager
def _threads_that_wait_their_turn() -> Iterator[None]:
    """On Linux, keep the threads that start within the block from pushing a running one aside.

    Gloo's thread for the sockets otherwise displaces the thread whose lock it needs, and spins for
    the rest of its time slice. With every core busy, that makes each sum five times slower.
    """
    usual = sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_OTHER
    with contextlib.ExitStack() as restore:
        if usual:
            with contextlib.suppress(OSError):  # a sandbox may refuse
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
                restore.callback(os.sched_setscheduler, 0, os.SCHED_OTHER, os.sched_param(0))
        yield
