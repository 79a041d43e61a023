"""The files under one folder, reached without following any link.

A script may replace a folder with a link at any moment, so no path is checked first and opened afterwards. Each part
is opened from the descriptor of the part before it.
"""

import errno
import hashlib
import os
import re
import stat
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from io import BufferedReader
from pathlib import Path

TEMPORARY = "tmp"
MAX_DEPTH = 64
# A path is a key in SQL, and PostgreSQL's indexes take about 2,700 bytes.
MAX_PATH_BYTES = 2400
_UNNAMEABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
# One name serves, since a workspace has one writer at a time.
_UNFINISHED = ".stanchion-unfinished"


@contextmanager
def open_file(root: Path, parts: Sequence[str]) -> Iterator[BufferedReader]:
    with _folder(root, parts[:-1]) as parent, ExitStack() as cleanup:
        # Without O_NONBLOCK, opening a named pipe would wait for ever.
        descriptor = os.open(parts[-1], os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
        cleanup.callback(os.close, descriptor)
        if not stat.S_ISREG(mode := os.fstat(descriptor).st_mode):
            raise OSError(errno.EISDIR if stat.S_ISDIR(mode) else errno.ELOOP, "Not a plain file")
        yield cleanup.enter_context(os.fdopen(descriptor, "rb", closefd=False))


def replace_file(root: Path, parts: Sequence[str], content: bytes) -> None:
    """Readers, and a crash, find the old content or the new. A link in its place is replaced, not followed."""
    with _folder(root, parts[:-1], create=True) as parent:
        _discard_unfinished(parent)
        try:
            with os.fdopen(
                os.open(_UNFINISHED, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644, dir_fd=parent), "wb"
            ) as new:
                with suppress(FileNotFoundError):
                    old = os.stat(parts[-1], dir_fd=parent, follow_symlinks=False)
                    if stat.S_ISREG(old.st_mode):
                        os.fchmod(new.fileno(), old.st_mode & 0o777)
                new.write(content)
                new.flush()
                os.fsync(new.fileno())
            os.replace(_UNFINISHED, parts[-1], src_dir_fd=parent, dst_dir_fd=parent)
        finally:
            _discard_unfinished(parent)


def move_file(root: Path, parts: Sequence[str], new_root: Path | None) -> None:
    """To the same path under another root or, with none, to nowhere. The folders that this leaves empty go too."""
    with _folder(root, parts[:-1]) as parent:
        if new_root is None:
            os.unlink(parts[-1], dir_fd=parent)
        else:
            with _folder(new_root, parts[:-1], create=True) as new_parent:
                os.replace(parts[-1], parts[-1], src_dir_fd=parent, dst_dir_fd=new_parent)
    with suppress(OSError):
        for depth in reversed(range(len(parts) - 1)):
            with _folder(root, parts[:depth]) as parent:
                os.rmdir(parts[depth], dir_fd=parent)


def files_in(root: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Every plain file that a path can name, in no order."""
    with _folder(root, []) as top:
        yield from _walk(top, "", MAX_DEPTH)


def lasting_files_in(root: Path) -> dict[str, os.stat_result]:
    return {path: found for path, found in files_in(root) if not path.startswith(f"{TEMPORARY}/")}


def hash_of(file: BufferedReader) -> str:
    return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"


def _walk(folder: int, prefix: str, depth: int) -> Iterator[tuple[str, os.stat_result]]:
    for name in os.listdir(folder):
        if name == _UNFINISHED or not is_nameable(prefix + name):
            continue
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError), ExitStack() as cleanup:
            found = os.stat(name, dir_fd=folder, follow_symlinks=False)
            if stat.S_ISREG(found.st_mode):
                yield prefix + name, found
            elif stat.S_ISDIR(found.st_mode) and depth > 1:
                inner = os.open(name, _FOLDER, dir_fd=folder)
                cleanup.callback(os.close, inner)
                yield from _walk(inner, f"{prefix}{name}/", depth - 1)


def is_nameable(path: str) -> bool:
    """False for control characters, for bytes that are not UTF-8, and for too many bytes."""
    return not _UNNAMEABLE.search(path) and len(path.encode()) <= MAX_PATH_BYTES


@contextmanager
def _folder(root: Path, parts: Sequence[str], *, create: bool = False) -> Iterator[int]:
    with ExitStack() as cleanup:
        descriptor = os.open(root, _FOLDER)
        cleanup.callback(os.close, descriptor)
        for part in parts:
            if create:
                with suppress(FileExistsError):
                    os.mkdir(part, dir_fd=descriptor)
            descriptor = os.open(part, _FOLDER, dir_fd=descriptor)
            cleanup.callback(os.close, descriptor)
        yield descriptor


def _discard_unfinished(folder: int) -> None:
    with suppress(FileNotFoundError):
        os.unlink(_UNFINISHED, dir_fd=folder)
