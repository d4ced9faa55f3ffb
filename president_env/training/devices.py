"""Choosing torch's device, and giving the caller back torch's global settings as they were."""

import contextlib
import functools
import random
from collections.abc import Iterator

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor

from president_env.errors import PresidentError


def choose_device(name: str) -> torch.device:
    """Return torch's device of this name, which must work. "auto" prefers a GPU."""
    name = name.strip().lower()
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        torch.zeros(1, device=name).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0][:120]
        raise PresidentError(f"The device {name!r} cannot be used: {cause}") from None
    return torch.device(name)


@functools.cache
def has_bfloat16(device: torch.device) -> bool:
    """Return whether the device has it natively. Emulated, it is far slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    check = getattr(torch.cpu, "_is_avx512_bf16_supported", None)
    return device.type == "cpu" and check is not None and check()


def to_device(array: np.ndarray, device: torch.device) -> Tensor:
    """Return an array as a tensor, with float64 as float32, since Apple's GPUs have none."""
    narrow = array.astype(np.float32) if array.dtype == np.float64 else array
    return torch.from_numpy(narrow).to(device)


@contextlib.contextmanager
def own_generators() -> Iterator[None]:
    """Give the caller back the global generators as they were, since torch and SB3 seed them."""
    python, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        with torch.random.fork_rng(range(torch.cuda.device_count() * torch.cuda.is_initialized())):
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)  # noqa: NPY002


@contextlib.contextmanager
def computing_on(threads: int) -> Iterator[None]:
    """Use so many threads within the block, and flush denormals, which slow every product down."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    try:
        with threadpool_limits(1, "blas"):  # numpy's own threads would spin beside torch's
            yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(before)
