"""Where networks run, and how much they take on at once there."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from ..errors import WrongUsage
from ..heap import reuse_blocks_up_to

# Pairs of regions in one pass: about a CPU's cache, and a sliver of a GPU's memory.
PAIRS_AT_ONCE = {"cpu": 2**18, "cuda": 2**24}
_random_state = threading.Lock()  # torch's generator is global, and a Dask worker may run tasks in threads


def prepare_cpu() -> None:
    torch.set_num_threads(1)  # folds run side by side, and sums must not depend on the number of cores
    reuse_blocks_up_to(2**25)  # or each step's tensors are handed back, and faulted in again


def resolve_device(requested: str) -> str:
    if requested == "cpu" or torch.cuda.is_available():
        return "cuda" if requested == "auto" else requested
    if requested == "cuda":
        raise WrongUsage(
            f"--device cuda was asked for, but torch {torch.__version__} finds no GPU. "
            "Give the container one (docker run --gpus all, singularity run --nv), or use --device cpu."
        )
    return "cpu"


@contextmanager
def seeded(seed: int, device: str) -> Iterator[None]:
    with _random_state, torch.random.fork_rng(devices=[0] if device == "cuda" else []):
        torch.manual_seed(seed)
        yield


def passes(scans: int, pairs_in_scan: int, limit: int) -> list[slice]:
    """Consecutive scans that hold at most `limit` pairs of regions together, or one at a time."""
    size = max(1, limit // pairs_in_scan)
    return [slice(start, start + size) for start in range(0, scans, size)]
