"""Keep work within the machine's memory."""

import os
from functools import cache
from pathlib import Path


@cache
def container_limit(root: Path = Path("/")) -> float:
    """Return the bytes that Linux's control groups allow this process, if they say."""
    membership, groups = root / "proc/self/cgroup", root / "sys/fs/cgroup"
    limits = [float("inf")]
    for line in _text(membership).splitlines():
        path = Path(line.split(":", 2)[-1].lstrip("/"))
        for group in (path, *path.parents):  # a parent's limit binds its children
            files = group / "memory.max", "memory" / group / "memory.limit_in_bytes"
            texts = (_text(groups / file) for file in files)
            limits += [int(text) for text in texts if text.isdigit()]
    return min(limits)


def _text(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""


def require_memory(n_bytes: float, what: str, cure: str) -> None:
    """Raise ``MemoryError`` at once if `what` needs more than the process may have."""
    if not hasattr(os, "sysconf"):  # Windows refuses an oversized allocation itself
        return
    installed = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    available = min(installed, container_limit())
    if n_bytes > available:
        raise MemoryError(
            f"{what} would need about {n_bytes / 2**30:,.1f} GiB of memory, and "
            f"{available / 2**30:,.1f} GiB are available. {cure}"
        )


def chunks(length: int, item_size: int, budget: int = 2**18) -> list[slice]:
    """Cut `length` items into even runs of about `budget` numbers at most.

    The default keeps a run's temporaries in the processor's cache.
    """
    count = max(1, -(-length // max(1, budget // max(1, item_size))))
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]
