"""`stanchion grid`: asks many files the same questions, and prints or saves the table."""

import asyncio
import json
import os
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from stanchion.cli.configuration import load_settings
from stanchion.cli.connection import connected, every_item
from stanchion.cli.display.grid_drawing import GridProgress, describe_estimate, show_grid
from stanchion.cli.display.output import note, show_json
from stanchion.cli.display.progress import card_display
from stanchion.cli.files import load_file, require_existing
from stanchion.cli.following import follow_card, stopped_if_interrupted, typed_card
from stanchion.cli.uploads import none_usable, upload_each
from stanchion.client import AsyncClient
from stanchion.client.protocol import Json
from stanchion.domain.agents import REVIEWER
from stanchion.domain.cards import Estimate
from stanchion.domain.checklists import ChecklistEdit, check_questions, check_size
from stanchion.domain.errors import Invalid
from stanchion.domain.text import counted, storable, storable_json
from stanchion.domain.views import GridRowView
from stanchion.settings import Settings

_LONGEST_NAME = 255
_FORMATS: dict[str, Literal["xlsx", "csv"]] = {".xlsx": "xlsx", ".csv": "csv"}


async def grid(
    paths: Sequence[Path],
    *,
    asks: Sequence[str],
    checklist: str | None,
    out: Path | None,
    use_model: bool,
    yes: bool,
    as_json: bool,
) -> int:
    settings = load_settings()
    asked, paths = _questions(asks, checklist, settings), _files(paths, out)
    _check_destination(out)
    async with connected(settings) as client:
        if "checklist" in asked:
            await client.get_checklist(asked["checklist"])  # A slip in its name should not cost a thousand uploads.
        with card_display(on_stderr=as_json) as display:
            display.status(f"Reading {counted(len(paths), 'file')}")
            request: Json = asked | await _upload(client, paths, settings) | {"use_model": use_model}
        conversation = (await client.create_conversation(REVIEWER))["id"]
        estimate = Estimate.model_validate(await client.estimate_grid(conversation, **request), extra="ignore")
        if estimate.model:
            note(describe_estimate(estimate))
            if not (yes or await _agrees()):
                note("The model was not asked. With --no-model, rules and examples fill the grid for nothing.")
                return 1
        async with stopped_if_interrupted(client, "grid", conversation):
            with card_display(on_stderr=as_json) as display:
                card = await follow_card(
                    client, await client.start_grid(conversation, **request), GridProgress(display)
                )
        rows = await every_item(client.list_rows, card["id"])
        content = await client.export_card(card["id"], _FORMATS[out.suffix.lower()]) if out else b""
    if as_json:
        show_json({"card": card, "rows": rows})
    else:
        show_grid(typed_card(card), [GridRowView.model_validate(row, extra="ignore") for row in rows])
    if out:
        _save(out, content)
    return 0 if card["task"]["execution_state"] == "completed" else 1


def _questions(asks: Sequence[str], checklist: str | None, settings: Settings) -> Json:
    if checklist is not None and not (checklist.lower().endswith(".json") or os.path.isfile(checklist)):  # noqa: PTH113
        return {"checklist": storable(checklist)}
    given: Any = [{"key": f"q{number}", "ask": ask} for number, ask in enumerate(asks, 1)]
    try:
        given = given if checklist is None else json.loads(load_file(Path(checklist), settings))
        listed = given.get("questions") if isinstance(given, dict) else given
        questions = ChecklistEdit(questions=storable_json(listed)).questions
    except ValidationError as error:
        fault = error.errors()[0]
        message = f"{checklist or '--ask'}: {'.'.join(map(str, fault['loc']))}: {fault['msg']}."
        raise Invalid("invalid_questions", f"{message} A question has a key, an ask, and perhaps choices.") from None
    except ValueError as error:
        raise Invalid("invalid_questions", f"{checklist} is not valid JSON: {error}.") from None
    check_questions(questions)
    return {"questions": [each.model_dump() for each in questions]}


def _files(paths: Sequence[Path], out: Path | None) -> list[Path]:
    require_existing(paths)
    # An earlier run may have saved its table into the folder.
    saved = out and out.resolve()
    named = (each for path in paths for each in (_files_in(path, saved) if path.is_dir() else [path]))
    found = list({os.path.abspath(each): each for each in named}.values())  # noqa: PTH100 - links stay apart
    check_size(len(found), 0)
    if not found:
        raise Invalid("no_files", f"There are no files in {', '.join(map(str, paths))}. Name a folder that has some.")
    if any(each.resolve() == saved for each in found):
        raise Invalid("invalid_out", f"--out would overwrite {out}, which is one of the files. Give another name.")
    return found


def _files_in(folder: Path, left_out: Path | None) -> Iterator[Path]:
    """At any depth, without hidden files and the lock files of Office."""
    for path in sorted(folder.rglob("*")):
        is_hidden = any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
        if path.is_file() and not is_hidden and path.resolve() != left_out:
            yield path


def _check_destination(out: Path | None) -> None:
    if out and out.suffix.lower() not in _FORMATS:
        raise Invalid("invalid_out", f"--out must end in .xlsx or .csv, and {out} does not.")
    if out and (out.is_dir() or not os.access(out.parent, os.W_OK)):
        raise Invalid("invalid_out", f"{out} cannot be written. Give a file's name in a folder that you can write to.")


def _names(paths: Sequence[Path]) -> list[str]:
    """Files of one name are told apart by their folders, as in `acme - lease.pdf`."""
    folders = defaultdict(list)
    for path in paths:
        folders[path.name].append(path.absolute().parent)
    common = {name: os.path.commonpath(each) for name, each in folders.items()}
    return [" - ".join(path.absolute().relative_to(common[path.name]).parts)[-_LONGEST_NAME:] for path in paths]


async def _upload(client: AsyncClient, paths: Sequence[Path], settings: Settings) -> Json:
    outcomes = await upload_each(client, paths, settings, _names(paths))
    unreadable: list[Json] = [
        each | {"position": position} for position, each in enumerate(outcomes) if "id" not in each
    ]
    if len(unreadable) == len(outcomes):
        raise none_usable(unreadable)
    return {"files": [each["id"] for each in outcomes if "id" in each], "unreadable": unreadable}


async def _agrees() -> bool:
    """Only a person at a terminal is asked."""
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        return True
    note("Go on? [y/N]")
    # Not in a thread, which Ctrl-C could not end.
    typed, loop = asyncio.Event(), asyncio.get_running_loop()
    loop.add_reader(sys.stdin.fileno(), typed.set)
    try:
        await typed.wait()
    finally:
        loop.remove_reader(sys.stdin.fileno())
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _save(out: Path, content: bytes) -> None:
    try:
        out.write_bytes(content)
    except OSError as error:
        raise Invalid("invalid_out", f"{out} cannot be written: {error.strerror}. Export it in the console.") from None
    note(f"Saved {out}")
