"""Paths as a model or a client gives them, and what to say when one leads nowhere."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from stanchion.domain.errors import Invalid, NotFound, Unavailable
from stanchion.domain.text import shorten
from stanchion.tools.workspace.tree import MAX_DEPTH, MAX_PATH_BYTES, TEMPORARY, is_nameable

_AS_SCRIPTS_SEE_IT = {"workspace": [], "tmp": [TEMPORARY]}
_LINK = "leads through a link, or through something else that is no plain folder or file. Use the file's own path"
_REFUSALS = {
    errno.ELOOP: _LINK,
    errno.ENOTDIR: _LINK,
    errno.ENXIO: _LINK,
    errno.EISDIR: "is a folder. Name a file in it",
    errno.ENAMETOOLONG: "has a name of over 255 bytes. Use a shorter one",
}


def parts_of(path: str) -> list[str]:
    """Empty for the workspace itself."""
    parts = [part for part in path.split("/") if part not in ("", ".")]
    if path.startswith("/") and parts:
        if parts[0] not in _AS_SCRIPTS_SEE_IT:
            raise _invalid(path, "is outside the workspace. Use a path such as notes/plan.md")
        parts[:1] = _AS_SCRIPTS_SEE_IT[parts[0]]
    if ".." in parts:
        raise _invalid(path, "has `..` in it. Use a path from the top of the workspace, such as notes/plan.md")
    if not is_nameable(path) or len(parts) > MAX_DEPTH:
        most = f"{MAX_DEPTH} parts or {MAX_PATH_BYTES:,} bytes"
        raise _invalid(path, f"has a control character, or more than {most}. Use a plainer path")
    return parts


def file_parts_of(path: str) -> list[str]:
    if (parts := parts_of(path)) in ([], [TEMPORARY]):
        raise _invalid(path, _REFUSALS[errno.EISDIR])
    return parts


@contextmanager
def explaining(path: str) -> Iterator[None]:
    """The system's own errors would show the host's paths."""
    try:
        yield
    except FileNotFoundError:
        raise NotFound(
            "not_found", f"The workspace has no {_quoted(path)}. List its files to see what it has."
        ) from None
    except OSError as error:
        if error.errno in _REFUSALS:
            raise _invalid(path, _REFUSALS[error.errno]) from None
        raise Unavailable(
            "workspace_unavailable", f"The workspace's storage failed: {error.strerror}. Its operator should check it."
        ) from None


def _invalid(path: str, fault: str) -> Invalid:
    return Invalid("invalid_path", f"{_quoted(path)} {fault}.")


def _quoted(path: str) -> str:
    return repr(shorten(path, 200))
