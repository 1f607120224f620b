"""Writing a file so that it is either complete or untouched."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

PathLike = str | os.PathLike[str]

_written: ContextVar[list[str] | None] = ContextVar("written", default=None)


@contextmanager
def noting_writes() -> Iterator[list[str]]:
    """Yields the list of the files that are completed within the block."""
    paths: list[str] = []
    token = _written.set(paths)
    try:
        yield paths
    finally:
        _written.reset(token)


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """Open a binary file that takes the place of `path` only if the block ends without an error.

    A file already there keeps its permissions, and a symbolic link keeps pointing to it.
    """
    require_writable(path)
    try:
        with _replacing(path) as stream:
            yield stream
    except OSError as error:
        if error.errno is None or not (error.filename is None or str(error.filename).endswith(".part")):
            raise
        raise OSError(error.errno, f"cannot be written ({error.strerror})", str(path)) from error
    if (paths := _written.get()) is not None:
        paths.append(str(path))


@contextmanager
def _replacing(path: PathLike) -> Iterator[BinaryIO]:
    if Path(path).exists() and not Path(path).is_file():  # a pipe or a device must not be replaced
        with Path(path).open("wb") as stream:
            yield stream
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.part")
    try:
        with draft.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def require_writable(path: PathLike) -> None:
    """Raise now, rather than after long work, if `path` cannot be written."""
    target = Path(path)
    if target.is_dir():
        raise IsADirectoryError(f"Cannot write {path}: it is a folder. Give a file name.")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: there is no folder {target.parent}.")
    if not os.access(target if target.exists() else target.parent, os.W_OK):
        raise PermissionError(f"Cannot write {path}: permission denied.")
