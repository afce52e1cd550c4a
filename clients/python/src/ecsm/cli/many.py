"""Runs one job on many files at once."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from ecsm.cli.files import STANDARD_INPUT, name_of
from ecsm.cli.progress import Progress
from ecsm.errors import InvalidArgumentError, MessageTooLargeError

# Their calls share batches. Each may hold 2 MiB of its file.
_THREADS = 16
_AHEAD = 16 * _THREADS

T = TypeVar("T")


class FileError(Exception):
    """Why one file was left out. Any other failure would befall the rest too, and ends the job."""


def too_large(path: Path, error: MessageTooLargeError) -> FileError:
    return FileError(error.message.replace("the message", name_of(path), 1))


def beside(path: Path, suffix: str) -> Path:
    return Path(f"{path}{suffix}")


def chosen_files(paths: Sequence[Path], suffix: str) -> list[Path]:
    """Leaves out repeats, and the signatures that a pattern such as `*` finds beside the files."""
    if STANDARD_INPUT in paths:
        raise InvalidArgumentError("standard input has no place for a signature beside it")
    if not suffix or "/" in suffix:
        raise InvalidArgumentError("--suffix must be the end of a file's name, like .sig")
    signatures = {beside(path, suffix) for path in paths}
    return [path for path in dict.fromkeys(paths) if path not in signatures]


def each_file(
    work: Callable[[Path], T], paths: Sequence[Path], progress: Progress
) -> Iterator[tuple[Path, T | FileError]]:
    """Yields the results in order."""

    def attempt(path: Path) -> T | FileError:
        try:
            return work(path)
        except FileError as error:
            return error
        except OSError as error:
            return FileError(f"{error.filename or path}: {error.strerror}")
        finally:
            progress.advance(files=1)

    started: deque[tuple[Path, Future[T | FileError]]] = deque()
    pool = ThreadPoolExecutor(_THREADS)
    try:
        for path in paths:
            started.append((path, pool.submit(attempt, path)))
            if len(started) >= _AHEAD:
                oldest, future = started.popleft()
                yield oldest, future.result()
        for path, future in started:
            yield path, future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
