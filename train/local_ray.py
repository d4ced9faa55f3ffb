"""A Ray cluster that keeps to this machine: `python train/local_ray.py` serves one until Ctrl-C.

Import this before ray, which reads its environment as it loads.
"""

import contextlib
import os
import secrets
import signal
import tempfile
from pathlib import Path
from unittest import mock

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # on any system: listen on loopback only
os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))


@contextlib.contextmanager
def local_cluster(nodes=2, cpus=1):
    """Yields a `ray.cluster_utils.Cluster`, whose `address` is what `--ray` takes."""
    import ray
    from ray.cluster_utils import Cluster

    node = {"num_cpus": cpus, "num_gpus": 0, "object_store_memory": 200 * 2**20}
    node |= {"node_ip_address": "127.0.0.1", "include_dashboard": False}
    with tempfile.TemporaryDirectory() as home:
        # Even with usage statistics off, a head node asks cloud providers' metadata addresses
        # where it runs, unless it finds this file.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}\n")
        with mock.patch.dict(os.environ, HOME=home):
            cluster = Cluster(initialize_head=True, head_node_args=node)
        try:
            for _ in range(nodes - 1):
                cluster.add_node(**node)
            yield cluster
        finally:
            ray.shutdown()
            cluster.shutdown()


if __name__ == "__main__":
    with local_cluster() as cluster, contextlib.suppress(KeyboardInterrupt):
        print(f"export RAY_AUTH_MODE=token RAY_AUTH_TOKEN={os.environ['RAY_AUTH_TOKEN']}")
        print(f"president arena tips greedy --ray {cluster.address}", flush=True)
        signal.pause()
