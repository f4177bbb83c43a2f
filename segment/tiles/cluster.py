"""Connect to a running Dask scheduler, and check that its workers can do the work."""

import hashlib
import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future
from contextlib import contextmanager
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from segment.errors import SettingsError
from segment.reading.stored import NEEDS_EXTRA

CONNECT_SECONDS = 5
WORKER_SECONDS = 20


@contextmanager
def connect(address: str, paths: Sequence[Path] = ()) -> Iterator[tuple[Executor, int]]:
    """Yield an executor on the workers at `address`, and their number of threads.

    Every worker must have this very version of the package, and see `paths`. The client
    listens on no port. Dask repeats the tasks of a worker that dies.
    """
    try:
        import distributed
    except ImportError as error:
        raise SettingsError(f"--scheduler {NEEDS_EXTRA}") from error

    with _quiet_dask(), _client(address) as client:
        try:
            slots = _check_workers(client, address, [Path(path).absolute() for path in paths])
            yield _Checked(client.get_executor(pure=False), slots), slots
        except distributed.KilledWorker as error:
            raise SettingsError(
                "one piece of work has killed several workers in turn; give them more memory"
            ) from error
        except (CancelledError, distributed.client.ClosedClientError) as error:
            raise SettingsError(
                f"the scheduler at {address} has gone; start it again and rerun to carry on"
            ) from error


@contextmanager
def _quiet_dask() -> Iterator[None]:
    """Keep Dask's tracebacks and tables of versions from burying our one line."""
    logger = logging.getLogger("distributed")
    level = logger.level
    logger.setLevel(logging.CRITICAL + 1)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="distributed")
            yield
    finally:
        logger.setLevel(level)


def _client(address: str) -> Any:
    from distributed import Client

    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise SettingsError(
            f"no Dask scheduler answers at {address}; start one with `dask scheduler`, "
            "and give the address that it prints"
        ) from error


def _check_workers(client: Any, address: str, paths: list[Path]) -> int:
    try:
        client.wait_for_workers(1, timeout=WORKER_SECONDS)
    except TimeoutError as error:
        raise SettingsError(
            f"the scheduler at {address} has no workers; start some with `dask worker {address}`"
        ) from error

    def inspect(names: list[str]) -> tuple[str, list[str]]:
        """Run on a worker. Being nested, it is sent whole, and so needs no package there."""
        from os.path import exists

        try:
            from segment.tiles.cluster import edition
        except ImportError:
            return "no segment-colour that can do this", []
        return edition(), [name for name in names if not exists(name)]  # noqa: PTH110

    answers = client.run(inspect, [str(path) for path in paths], on_error="return")
    for worker, answer in answers.items():
        if isinstance(answer, OSError):  # it has just died
            continue
        theirs, unseen = ("another Python", []) if isinstance(answer, Exception) else answer
        _check_edition(f"the worker at {worker}", theirs, edition())
        if unseen:
            raise SettingsError(
                f"the worker at {worker} cannot see {unseen[0]}; "
                "workers must share the file system, under the same paths"
            )
    return max(1, sum(client.nthreads().values()))


@cache
def edition() -> str:
    """Return the package's version and a digest of its code, since checkouts share versions."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources))
    return f"segment-colour {version('segment-colour')} (code {digest.hexdigest()[:8]})"


def _check_edition(worker: str, theirs: str, ours: str) -> None:
    if theirs != ours:
        raise SettingsError(
            f"{worker} has {theirs}, but this is {ours}; "
            "install the same version everywhere and restart the workers"
        )


class _Checked(Executor):
    """Check the version with each task too, because workers may join at any time."""

    def __init__(self, executor: Executor, slots: int) -> None:
        self._executor = executor
        self.slots = slots

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return self._executor.submit(_run_checked, edition(), partial(function, *args, **kwargs))


def _run_checked(expected: str, task: Callable[[], Any]) -> Any:
    _check_edition("a worker", edition(), expected)
    return task()
