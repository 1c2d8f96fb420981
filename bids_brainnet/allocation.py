"""The cores and memory that this job was given."""

import os
from pathlib import Path

CORE_VARIABLES = ("SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE", "NSLOTS", "NCPUS", "LSB_DJOB_NUMPROC")
CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def _count(text: str) -> int:
    return int(text) if text.strip().isdecimal() else 0


def _variable(name: str) -> int:
    return _count(os.environ.get(name, ""))


def available_cpus() -> int:
    """Respects CPU affinity and cgroup quotas, and the word of a batch system that enforces neither."""
    import joblib

    given = next(filter(None, map(_variable, CORE_VARIABLES)), None)
    return int(min(joblib.cpu_count(), given or joblib.cpu_count()))


def available_memory() -> float:
    """In bytes: the least of the machine's, the container's and the Slurm job's."""
    machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") if hasattr(os, "sysconf") else 0
    container = [_count(path.read_text()) for path in CONTAINER_LIMITS if os.access(path, os.R_OK)]
    slurm = _variable("SLURM_MEM_PER_NODE") or _variable("SLURM_MEM_PER_CPU") * _variable("SLURM_CPUS_ON_NODE")
    return min(filter(None, [machine, *container, slurm * 2**20]), default=float("inf"))
