"""Starting and ending the jobs after the first: as processes of this machine, or on a Ray cluster.

`python -m president_env.training.helpers` is such a process. This module imports torch only when it
must, so that the processes can do so while their parent does.
"""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import cloudpickle

from president_env.agents.blame import FAILURES, cause
from president_env.arena.cluster import check_node, connected
from president_env.errors import PresidentError
from president_env.stopping import end_with_parent
from president_env.version import exact_version

LOOPBACK = "127.0.0.1"
SECONDS_TO_FIND_THE_CAUSE = 30  # after contact is lost. Ray takes some to declare a node dead.
SECONDS_TO_START = 600  # for all jobs to report, which on a cluster may have to wait for cores
SECONDS_BETWEEN_LOOKS = 0.02


class JobLostError(PresidentError):
    """A job has died without an error of its own, as by a kill or the loss of its node."""


class Brief(NamedTuple):
    """What a job is told when it starts."""

    plan: bytes  # pickled
    device: str
    address: str  # of the store
    port: int
    number: int
    size: int


class Helpers:
    """Processes of this machine. Each waits for its `Brief` on its standard input."""

    address = LOOPBACK

    def __init__(self, count: int) -> None:
        path = os.pathsep.join(map(os.path.abspath, sys.path))  # so they find a user's modules
        environment = os.environ | {"PYTHONPATH": path, "OMP_NUM_THREADS": "1"}
        command = [sys.executable, "-P", "-m", __name__, str(os.getpid())]
        self.count = count
        self._processes = [
            subprocess.Popen(command, stdin=subprocess.PIPE, env=environment, process_group=0)
            for _ in range(count)
        ]

    def start(self, briefs: list[Brief]) -> None:
        for process, brief in zip(self._processes, briefs, strict=True):
            assert process.stdin
            with contextlib.suppress(BrokenPipeError), process.stdin:  # `lost` then names it
                pickle.dump(tuple(brief), process.stdin)

    def lost(self) -> str:
        """Describe a job that has died, if any has. One that only lost contact ends with 0."""
        for number, process in enumerate(self._processes, 1):
            if code := process.poll():
                how = (
                    f"was killed by {signal.Signals(-code).name}"
                    if code < 0
                    else f"ended with status {code}"
                )
                return f"Job {number} (process {process.pid}) {how}."
        return ""

    def end(self) -> None:
        for process in self._processes:
            process.kill()
        for process in self._processes:
            process.wait()
            if process.stdin:
                with contextlib.suppress(BrokenPipeError):
                    process.stdin.close()


class RayHelpers:
    """Tasks on a Ray cluster, each on a core of its own."""

    def __init__(self, ray: Any, count: int) -> None:
        self._ray, self.count = ray, count
        self.address: str = ray.util.get_node_ip_address()
        self._tasks: list[Any] = []

    def start(self, briefs: list[Brief]) -> None:
        task = self._ray.remote(num_cpus=1, max_retries=0)(_help_on_ray)
        self._tasks = [task.remote(tuple(brief), exact_version()) for brief in briefs]

    def lost(self) -> str:
        ended, _ = self._ray.wait(self._tasks, num_returns=len(self._tasks), timeout=0)
        for task in ended:
            try:
                self._ray.get(task)
            except self._ray.exceptions.RayTaskError as error:
                raise PresidentError(str(error.cause)) from None
            except self._ray.exceptions.RayError as error:
                return (
                    f"Job {self._tasks.index(task) + 1} was lost on Ray ({type(error).__name__})."
                )
        # Ray may list a dead node for a while, and the tasks that counted on it would never start.
        if (cores := cores_of(self._ray)) < self.count:
            return f"The cluster now has cores for only {cores + 1} jobs."
        return ""

    def end(self) -> None:
        for task in self._tasks:
            self._ray.cancel(task, force=True)


@contextlib.contextmanager
def cluster_at(address: str | None) -> Iterator[Any]:
    """Yield the `ray` module, joined to that cluster, or None without an address."""
    with contextlib.nullcontext() if address is None else connected(address.strip()) as ray:
        yield ray


def cores_of(ray: Any) -> int:
    """Count the cores of a cluster's nodes that are alive."""
    return int(sum(node["Resources"].get("CPU", 0) for node in ray.nodes() if node["Alive"]))


@contextlib.contextmanager
def leading(helpers: Helpers | RayHelpers, plan: object, device: str) -> Iterator[Any]:
    """Brief the helpers, and yield the first job's `Group`. Name any job that then fails."""
    from president_env.training.group import Group, LostContactError, serve_store

    if not helpers.count:
        yield Group()
        return
    store, size = serve_store(helpers.address), helpers.count + 1
    others, packed = range(1, size), cloudpickle.dumps(plan)
    helpers.start([Brief(packed, device, helpers.address, store.port, n, size) for n in others])

    def raise_any_failure() -> None:
        lost = helpers.lost()
        for number in others:
            if store.check([f"error {number}"]):
                raise PresidentError(f"Job {number}: {store.get(f'error {number}').decode()}")
        if lost:
            raise JobLostError(f"{lost} The last checkpoint stands.")

    def look_for(seconds: float) -> Iterator[None]:
        for _ in range(round(seconds / SECONDS_BETWEEN_LOOKS)):
            raise_any_failure()
            yield
            time.sleep(SECONDS_BETWEEN_LOOKS)

    if not any(store.check([f"ready {n}" for n in others]) for _ in look_for(SECONDS_TO_START)):
        raise PresidentError(f"Not all the {size} jobs have started in {SECONDS_TO_START} seconds.")
    store.set("go", "")
    group = Group.joined(store, helpers.address, 0, size, helpers.lost)
    try:
        yield group
    except LostContactError:
        for _ in look_for(SECONDS_TO_FIND_THE_CAUSE):
            pass
        raise JobLostError("The jobs have lost contact. The last checkpoint stands.") from None
    finally:
        helpers.end()
        group.close()


def _help(brief: Brief, own_address: str) -> None:
    """Be one of a run's jobs, until contact is lost. Tell the first job of any error."""
    from president_env.training.devices import choose_device, computing_on
    from president_env.training.group import FOREVER, Group, LostContactError, join_store
    from president_env.training.worker import Worker

    store = join_store(brief.address, brief.port)
    try:
        plan, device = pickle.loads(brief.plan), choose_device(brief.device)
        store.set(f"ready {brief.number}", "")
        store.wait(["go"], FOREVER)
        group = Group.joined(store, own_address, brief.number, brief.size, lambda: False)
        with computing_on(1):
            Worker(plan, group, device).follow()
    except LostContactError:
        pass
    except FAILURES as error:
        told = str(error) if isinstance(error, PresidentError) else cause(error)
        store.set(f"error {brief.number}", told)
        store.check([f"error {brief.number}"])  # a round trip, so that it has arrived
    finally:
        os._exit(0)  # at once, so that the sockets close and nobody waits for this job


def _help_on_ray(brief: tuple[Any, ...], version: str) -> None:
    import ray

    check_node(version)
    _help(Brief(*brief), ray.util.get_node_ip_address())


def _help_here(parent: int) -> None:
    end_with_parent(parent)
    # A scheduler's SIGTERM may reach every process. The first job then saves, and ends the others.
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        signal.signal(getattr(signal, name, signal.SIGINT), signal.SIG_IGN)
    import president_env.training.worker  # noqa: F401 (while the parent imports it too)

    with contextlib.suppress(EOFError):
        _help(Brief(*pickle.load(sys.stdin.buffer)), LOOPBACK)


if __name__ == "__main__":
    _help_here(int(sys.argv[1]))
