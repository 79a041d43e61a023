"""The files that an app is made of, and importing it anew when they change."""

import importlib
import os
import stat
import sys
import sysconfig
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import cache_from_source, source_from_cache
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import stanchion
from stanchion.cli.configuration import load_app

if TYPE_CHECKING:
    from stanchion.app import App

_EVENTS = frozenset({"open", "os.rename", "os.listdir", "os.scandir"})
_INSTALLED = frozenset({"site-packages", "dist-packages"})

# A file's time and size, the names in a folder, or None for what is missing.
Stamp = tuple[int, int] | frozenset[str] | None


class AppSource:
    """An app's files are its modules, and whatever it reads while it is imported, such as skills and prompts.

    An audit hook notes each as it is opened, so those of an import that failed halfway are known too.
    """

    def __init__(self, reference: str | None) -> None:
        self._reference = reference
        foreign = sysconfig.get_path("stdlib"), *stanchion.__path__, "/dev", "/proc", "/sys"
        self._foreign = [Path(folder).absolute() for folder in foreign]
        self._earlier_modules, self._import_path = set(sys.modules), list(sys.path)
        self._stamps: dict[Path, Stamp] = {}
        self._importing_thread: int | None = None
        if reference:
            sys.addaudithook(self._on_audit_event)

    def changes(self) -> dict[Path, Stamp]:
        """Since the last import began."""
        return {path: now for path, then in self._stamps.copy().items() if (now := _stamp(path)) != then}

    def load(self) -> "App":
        with self.imported() as app:
            return app

    @contextmanager
    def imported(self) -> Iterator["App"]:
        """If the import or the block fails, the earlier app has its modules back."""
        changes = self.changes()
        stamps, import_path, modules = self._stamps | changes, list(sys.path), self._forget_modules()
        for path in changes:
            # Python takes bytecode for fresh if its source has the same size and was saved in the same second.
            if path.suffix == ".py":
                with suppress(OSError):
                    Path(cache_from_source(str(path))).unlink()
        self._stamps, sys.path[:] = {}, self._import_path
        try:
            yield self._import()
        except Exception:
            self._forget_modules()
            sys.modules.update(modules)
            self._stamps, sys.path[:] = stamps | self._stamps, import_path
            raise
        # A new file beside the app matters only while an import is failing.
        for folder in sys.path:
            self._stamps.pop(Path(folder).absolute(), None)

    def _import(self) -> "App":
        importlib.invalidate_caches()
        self._importing_thread = threading.get_ident()
        try:
            return load_app(self._reference)
        finally:
            self._importing_thread = None

    def _forget_modules(self) -> dict[str, ModuleType]:
        later = [name for name in list(sys.modules) if name not in self._earlier_modules]
        own = [name for name in later if any(map(self._is_own, _sources_of(sys.modules.get(name))))]
        return {name: sys.modules.pop(name) for name in own}

    def _is_own(self, path: Path) -> bool:
        return _INSTALLED.isdisjoint(path.parts) and not any(map(path.is_relative_to, self._foreign))

    def _on_audit_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _EVENTS:
            return
        # An error here would fail the audited call, whose argument may be a descriptor or no path at all.
        with suppress(OSError, TypeError, ValueError):
            path = Path(os.fsdecode(arguments[1 if event == "os.rename" else 0])).absolute()
            if event == "os.rename" or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
                self._stamps.pop(path, None)  # What the app writes is its data.
            elif path.suffix == ".pyc":  # Every import looks for bytecode first, also one inside a tool.
                self._watch(Path(source_from_cache(str(path))))
            elif self._importing_thread == threading.get_ident():
                self._watch(path)

    def _watch(self, path: Path) -> None:
        if path not in self._stamps and self._is_own(path):
            self._stamps[path] = None  # Stamping a folder lists it, which is audited too.
            self._stamps[path] = _stamp(path)


def _sources_of(module: ModuleType | None) -> list[Path]:
    """None for an extension module, which cannot be loaded twice."""
    if (spec := getattr(module, "__spec__", None)) is None:
        return []
    if spec.origin is None:
        return [Path(folder).absolute() for folder in spec.submodule_search_locations or ()]
    return [Path(spec.origin).absolute()] if spec.origin.endswith(".py") else []


def _stamp(path: Path) -> Stamp:
    try:
        facts = path.stat()
        if stat.S_ISDIR(facts.st_mode):
            return frozenset(entry.name for entry in path.iterdir() if not _is_temporary(entry.name))
    except OSError:
        return None
    return facts.st_mtime_ns, facts.st_size


def _is_temporary(name: str) -> bool:
    return name == "__pycache__" or name.startswith((".", "#")) or name.endswith("~")
