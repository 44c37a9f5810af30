"""Keep work within the machine's memory."""

import os


def require_memory(n_bytes: float, what: str, cure: str) -> None:
    """Raise ``MemoryError`` at once if `what` needs more than the machine has."""
    if not hasattr(os, "sysconf"):  # Windows refuses an oversized allocation itself
        return
    installed = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    if n_bytes > installed:
        raise MemoryError(
            f"{what} would need about {n_bytes / 2**30:,.1f} GiB of memory; this "
            f"machine has {installed / 2**30:,.1f} GiB. {cure}"
        )


def chunks(length: int, item_size: int, budget: int = 2**18) -> list[slice]:
    """Cut `length` items into even runs of about `budget` numbers at most.

    The default keeps a run's temporaries in the processor's cache.
    """
    count = max(1, -(-length // max(1, budget // max(1, item_size))))
    return [slice(length * i // count, length * (i + 1) // count) for i in range(count)]
