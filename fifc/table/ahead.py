"""Let the stages of a pass over a file run side by side."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

Item = TypeVar("Item")


def made_ahead(work: Iterator[Item]) -> Iterator[Item]:
    """Another thread makes the next item while the caller works on this one."""
    thread, context = ThreadPoolExecutor(1), copy_context()
    try:
        coming = thread.submit(context.run, lambda: next(work, None))
        while (item := coming.result()) is not None:
            coming = thread.submit(context.run, lambda: next(work, None))
            yield item
    finally:
        thread.shutdown(wait=False)
