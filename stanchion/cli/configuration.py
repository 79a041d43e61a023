"""What the operator supplies: the settings and the app."""

import importlib
import importlib.util
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from pydantic import ValidationError

import stanchion
from stanchion.domain.errors import Invalid
from stanchion.domain.faults import Faulty, validation_faults
from stanchion.settings import Settings

if TYPE_CHECKING:
    from stanchion.app import App


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        problems = "; ".join(f"{_variable(str(each['loc'][0]))}: {each['msg']}" for each in error.errors())
        raise Invalid("invalid_setting", f"{problems}. Correct it or unset it.") from None


def _variable(field: str) -> str:
    return (f"STANCHION_{field}" if field in Settings.model_fields else field).upper()


def load_app(reference: str | None) -> "App":
    """`reference` is a Python file or a module, with `:attribute` unless that is `app`."""
    from stanchion.app import App

    if reference is None:
        return App()
    source, _, attribute = reference.partition(":")
    attribute = attribute or "app"
    is_file = source.endswith(".py") or "/" in source
    if is_file and not Path(source).is_file():
        raise Invalid("app_not_found", f"There is no file {source}. Name a Python file, or module:attribute.")
    try:
        module = _import_file(Path(source)) if is_file else _import_module(source)
    except (Exception, SystemExit) as error:
        raise _import_failure(source, error) from error
    if not isinstance(app := getattr(module, attribute, None), App):
        raise Invalid("invalid_app", f"{source} has no App named `{attribute}`. Add `{attribute} = stanchion.App()`.")
    return app


def _import_module(name: str) -> ModuleType:
    sys.path.insert(0, str(Path.cwd()))
    return importlib.import_module(name)


def _import_file(path: Path) -> ModuleType:
    # As for `python FILE`, its neighbours can be imported. Its own name must not replace a module that is in use.
    sys.path.insert(0, str(path.resolve().parent))
    name = f"{path.stem}_app" if path.stem in sys.modules else path.stem
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise ImportError("its name does not end in .py")
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _import_failure(source: str, error: BaseException) -> Invalid:
    if isinstance(error, ModuleNotFoundError) and f"{source}.".startswith(f"{error.name}."):
        return Invalid("app_not_found", f"There is no module {source}. Name a Python file, or module:attribute.")
    statements = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
    place = f" at {statements[-1].filename}, line {statements[-1].lineno}" if statements else ""
    if isinstance(error, ValidationError):
        record = getattr(stanchion, error.title, None)
        return Faulty(f"The {error.title}{place}", validation_faults(error.errors(), record))
    return Invalid("invalid_app", f"{source} failed to load{place}: {type(error).__name__}: {error}\nFix the app.")
