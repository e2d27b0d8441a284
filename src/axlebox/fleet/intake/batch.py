"""One function over many files: on this computer's cores, or on a Dask cluster."""

import logging
import multiprocessing
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from axlebox.errors import AxleboxError, InputError, import_extra, inaccessible
from axlebox.progress import Progress, silent

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

Item = TypeVar("Item")
Value = TypeVar("Value")

_WORTH_WORKERS_S = 3.0
"""Work left, from which workers repay the time that they take to start."""
_MANY_ITEMS = 32
_MANY_BYTES = 30 << 20
_QUEUED_A_WORKER = 16
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS")

logger = logging.getLogger("axlebox")


def run_batch(
    work: Callable[[Item], Value],
    items: Sequence[Item],
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Iterator[tuple[Item, Value | AxleboxError]]:
    """Yield each item, in order, with its result or the error that stopped it. One failure stops no other.

    Parameters
    ----------
    work : callable
        Must survive pickling, as must the items and results.
    jobs : int, optional
        Processes to use. By default every core, once the work left is worth starting them.
    scheduler : str, optional
        Address of a Dask scheduler whose workers do the work instead.

    Examples
    --------
    >>> list(run_batch(abs, [-1, -2]))
    [(-1, 1), (-2, 2)]
    """
    waiting = deque(items)
    outcomes = _on_cluster(work, waiting, scheduler) if scheduler else _on_this_computer(work, waiting, jobs)
    for done, (outcome, item) in enumerate(zip(outcomes, items, strict=True), 1):
        yield item, outcome
        progress(done / len(items))


def attempt(work: Callable[[Item], Value], item: Item) -> Value | AxleboxError:
    """The result, or in its place an error that names the item."""
    try:
        return work(item)
    except AxleboxError as error:
        named = Path(str(item)).name in str(error) or isinstance(item, list | tuple)
        return error if named else type(error)(f"{item}: {error}")
    except OSError as error:
        return inaccessible(error.filename or item, error)
    except Exception as error:
        return AxleboxError(f"{item}: Axlebox failed on this file ({error!r}). Please report it.")


def _attempt_elsewhere(work: Callable[[Any], Any], item: Any) -> tuple[Any, list[tuple[int, str]]]:
    """A worker's notices go home with its result, since nobody reads its console."""
    notices: list[tuple[int, str]] = []
    thread = threading.get_ident()

    def keep(record: logging.LogRecord) -> bool:
        if record.thread == thread:
            notices.append((record.levelno, record.getMessage()))
        return record.thread != thread

    logger.setLevel(logging.INFO)
    logger.addFilter(keep)
    try:
        return attempt(work, item), notices
    finally:
        logger.removeFilter(keep)


def _on_this_computer(work: Callable[[Any], Any], waiting: deque[Any], jobs: int | None) -> Iterator[Any]:
    if jobs is None and not _is_much(waiting):
        yield from _while_quick(work, waiting)
    if len(waiting) > 1 and jobs != 1:
        import joblib

        workers = min(jobs or joblib.cpu_count(), len(waiting))
        while waiting and workers > 1:
            try:
                yield from _in_order(_local_workers(workers), work, waiting, lambda: workers)
            except BrokenExecutor:
                # A worker died and took the pool along. Alone, the next item shows whether it was to blame.
                suspect = waiting.popleft()
                try:
                    yield from _in_order(_local_workers(1), work, deque([suspect]), lambda: 1)
                except BrokenExecutor:
                    yield _crashed(suspect)
    while waiting:
        yield attempt(work, waiting.popleft())


def _is_much(items: deque[Any]) -> bool:
    """Whether the count or size of the items shows at once that workers will pay."""
    if len(items) >= _MANY_ITEMS:
        return True
    paths = (Path(item) for item in items if isinstance(item, os.PathLike) and os.access(item, os.R_OK))
    return sum(sorted(path.stat().st_size for path in paths)[:-1]) >= _MANY_BYTES


def _while_quick(work: Callable[[Any], Any], waiting: deque[Any]) -> Iterator[Any]:
    """Work in this process for as long as the rest looks too quick to share out."""
    done, spent_s = 0, 0.0
    while waiting and (done < 2 or len(waiting) * spent_s / (done - 1) < _WORTH_WORKERS_S):
        start = time.perf_counter()
        outcome = attempt(work, waiting.popleft())
        elapsed_s = time.perf_counter() - start
        yield outcome
        if elapsed_s > _WORTH_WORKERS_S:
            return
        # The first item also pays for imports.
        done, spent_s = done + 1, spent_s + elapsed_s * (done > 0)


@contextmanager
def _local_workers(count: int) -> Iterator[Executor]:
    """Fresh processes on every platform, of one thread each, that end with this one however it ends."""
    from joblib.externals.loky import ProcessPoolExecutor

    single = dict.fromkeys(_THREAD_VARIABLES, "1")
    lifeline, held = multiprocessing.Pipe(duplex=False)
    pool = ProcessPoolExecutor(count, env=single, initializer=_end_with, initargs=(lifeline,))
    with lifeline, held:
        try:
            yield pool
        except BaseException:
            pool.shutdown(kill_workers=True)
            raise
        pool.shutdown()


def _end_with(lifeline: "Connection") -> None:
    """Nothing is ever sent, so the wait ends when the system closes the other end with its process."""

    def wait() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()


def _on_cluster(work: Callable[[Any], Any], waiting: deque[Any], scheduler: str) -> Iterator[Any]:
    distributed = import_extra("distributed", extra="cluster", purpose="--scheduler")
    try:
        client = distributed.Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler} ({error}). Start one with `dask scheduler`."
        ) from error
    # Dask logs the traceback of a lost connection, which the error below puts in one line.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    with client:
        if not client.nthreads():
            logger.info("Waiting for a Dask worker to join %s.", scheduler)
        while waiting:
            pool = client.get_executor(pure=False)
            try:
                yield from _in_order(
                    pool, partial(_on_one_thread, work), waiting, lambda: sum(client.nthreads().values())
                )
            except distributed.KilledWorker:
                yield _crashed(waiting.popleft())
            except (OSError, CancelledError) as error:
                raise AxleboxError(
                    f"The Dask scheduler at {scheduler} was lost. Run the command again."
                ) from error


def _on_one_thread(work: Callable[[Any], Any], item: Any) -> Any:
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        return work(item)


def _in_order(
    executor: AbstractContextManager[Executor],
    work: Callable[[Any], Any],
    waiting: deque[Any],
    workers: Callable[[], int],
) -> Iterator[Any]:
    """An item leaves `waiting` only with its result, and only a few are under way at a time."""
    running: deque[Future[Any]] = deque()
    with executor as pool:
        while waiting:
            for index in range(len(running), min(len(waiting), _QUEUED_A_WORKER * max(workers(), 1))):
                running.append(pool.submit(_attempt_elsewhere, work, waiting[index]))
            outcome, notices = running.popleft().result()
            for level, text in notices:
                logger.log(level, "%s", text)
            waiting.popleft()
            yield outcome


def _crashed(item: object) -> AxleboxError:
    return AxleboxError(f"{item}: The process that read it died. The file is damaged, or memory ran out.")
