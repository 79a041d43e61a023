"""The arguments of every command. Each reaches the command's function as the keyword of the same name."""

import re
from argparse import SUPPRESS, Action, ArgumentParser, ArgumentTypeError
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from stanchion.cli.display.output import show
from stanchion.domain.text import storable
from stanchion.stack.ports import LOOPBACK, USUAL_API_PORT

if TYPE_CHECKING:
    from argparse import _SubParsersAction

_Commands: TypeAlias = "_SubParsersAction[ArgumentParser]"
_APP: dict[str, Any] = {"metavar": "APP", "type": str, "help": "a Python file or module:attribute that holds an App"}


def build_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="stanchion",
        description="A self-hosted runtime for AI agents on Temporal.",
        epilog="Exit status: 0 success, 1 the work failed, 2 wrong input. Settings are STANCHION_* variables.",
    )
    parser.add_argument("--version", action=_ShowVersion, nargs=0, default=SUPPRESS, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for add_group in (_documents, _apps, _runs, _actions, _memory, _servers, _tokens, _upkeep):
        add_group(commands)
    return parser


def _command(commands: _Commands, name: str, summary: str, function: str = "", *, json: bool = True) -> ArgumentParser:
    """`function` is `module:name` within `commands/`, by default both the command's name.

    It is named and not imported, so that `--help` and each command load only what they need.
    """
    parser = commands.add_parser(name, help=summary)
    # A shell can pass bytes that are no text. An argument that may be a path keeps them, with `type=str`.
    parser.register("type", None, storable)
    parser.set_defaults(function=f"stanchion.cli.commands.{function or f'{name}:{name}'}")
    if json:
        add_json_option(parser, dest="as_json")
    return parser


def _documents(commands: _Commands) -> None:
    review = _command(commands, "review", "review documents on a live card")
    review.add_argument("paths", metavar="FILE", type=Path, nargs="+")
    review.add_argument("--ask", metavar="TEXT", help="the question to answer")
    review.add_argument(
        "--seconds", metavar="N", type=positive_integer, help="the deadline and first-output limit, for a slow model"
    )

    grid = _command(commands, "grid", "ask many documents the same questions")
    grid.add_argument("paths", metavar="FILE_OR_FOLDER", type=Path, nargs="+")
    asked = grid.add_mutually_exclusive_group(required=True)
    asked.add_argument("--ask", dest="asks", metavar="TEXT", action="append", default=[], help="may be repeated")
    asked.add_argument(
        "--checklist", metavar="NAME_OR_JSON_FILE", type=str, help="a saved checklist, or a file of questions"
    )
    grid.add_argument("--out", metavar="FILE", type=Path, help="save the grid as .xlsx or .csv")
    grid.add_argument("--no-model", dest="use_model", action="store_false", help="fill it by rules and examples alone")
    grid.add_argument("--yes", action="store_true", help="use the model without asking, once the cost is shown")

    read = _command(commands, "read", "show a file as the passages that a model is given")
    read.add_argument("path", metavar="FILE", type=Path)


def _apps(commands: _Commands) -> None:
    init = _command(commands, "init", "write a starter app", json=False)
    init.add_argument("folder", metavar="DIR", type=Path)

    publish = _command(commands, "publish", "release an app's changed agents and flows")
    publish.add_argument("app_reference", **_APP)


def _runs(commands: _Commands) -> None:
    run = _command(commands, "run", "ask an agent one question")
    run.add_argument("agent", metavar="AGENT")
    run.add_argument("text", metavar="TEXT")
    run.add_argument("--app", dest="app_reference", **_APP)
    run.add_argument(
        "--file", dest="paths", metavar="F", type=Path, action="append", default=[], help="attach it; may be repeated"
    )

    flow = _command(commands, "flow", "run a flow")
    flow.add_argument("name", metavar="NAME")
    flow.add_argument("input_json", metavar="INPUT_JSON", nargs="?", default="{}", help="its input; {} if left out")
    flow.add_argument("--app", dest="app_reference", **_APP)
    flow.add_argument("--project", metavar="P", help="one of your projects, to run it in")
    flow.add_argument(
        "--file", dest="paths", metavar="F", type=Path, action="append", default=[], help="give it; may be repeated"
    )

    runs = _command(commands, "runs", "list runs, newest first, or add up their failures and cost")
    runs.add_argument("--status", metavar="S", help="such as failed or awaiting_user")
    runs.add_argument("--agent", metavar="NAME", help="an agent or a flow")
    runs.add_argument("--user", metavar="NAME")
    for bound in ("--since", "--until"):
        runs.add_argument(bound, metavar="TIME", type=_time, help="such as 2027-03-01, in UTC, or an age: 7d, 12h, 30m")
    runs.add_argument("--by", choices=["agent", "user", "day"], help="print totals")
    runs.add_argument("--limit", metavar="N", type=positive_integer, default=50, help="default: 50; at most 1000")
    runs.add_argument("--cursor", metavar="C", help="go on from an earlier list")

    fork = _command(commands, "fork", "run an ended run again from one of its turns")
    fork.add_argument("run_id", metavar="RUN")
    fork.add_argument("--turn", metavar="N", type=positive_integer, required=True, help="the first to make anew")
    fork.add_argument("--text", metavar="TEXT", help="a new message, which the model gets at that turn")
    fork.add_argument("--release", choices=["current", "same"], default="current", help="default: %(default)s")
    fork.add_argument("--app", dest="app_reference", **_APP)

    rehearse = _command(commands, "rehearse", "try a changed app on your past runs, with no tool run")
    rehearse.add_argument("agent", metavar="AGENT")
    rehearse.add_argument("--app", dest="app_reference", required=True, **_APP)
    rehearse.add_argument("--last", metavar="N", type=positive_integer, default=10, help="default: %(default)s")

    save = _command(commands, "save", "write a run as a file that a test can rehearse", "rehearse:save", json=False)
    save.add_argument("run_id", metavar="RUN")
    save.add_argument("path", metavar="FILE", type=Path)

    _command(commands, "inspect", "show a run's roles, calls, times and tokens").add_argument("run_id", metavar="RUN")
    _command(commands, "evaluate", "check a run's record").add_argument("run_id", metavar="RUN")
    _command(commands, "stop", "stop a run and its executors").add_argument("run_id", metavar="RUN")


def _actions(commands: _Commands) -> None:
    approvals = _command(commands, "approvals", "show the actions that wait for a decision")
    approvals.add_argument("approval_id", metavar="ID", nargs="?", help="show this one, whatever its status")

    for decision, summary in {"approve": "let an action run, once", "reject": "refuse an action"}.items():
        decide = _command(commands, decision, summary, "approvals:decide")
        decide.add_argument("approval_id", metavar="ID")
        decide.add_argument("--hash", dest="binding_hash", metavar="H", required=True, help="as `approvals` shows it")
        decide.add_argument("--reason", metavar="TEXT", help="goes on the record, and after a rejection to the agent")
        decide.set_defaults(decision=decision, edits=[])
        if decision == "approve":
            decide.add_argument(
                "--set", dest="edits", metavar="NAME=VALUE", action="append", help="correct an editable argument first"
            )

    reconcile = _command(commands, "reconcile", "look up, or resolve, a write of unknown outcome")
    reconcile.add_argument("effect_id", metavar="EFFECT", nargs="?", help="without it, list them all")
    reconcile.add_argument(
        "--resolve", dest="outcome", choices=["happened", "did_not_happen"], help="say what you found yourself"
    )
    reconcile.add_argument("--note", dest="why", metavar="TEXT", help="how you know; it goes on the record")


def _memory(commands: _Commands) -> None:
    memory = commands.add_parser("memory", help="read and edit what agents remember")
    actions = memory.add_subparsers(metavar="ACTION", required=True)
    listing = _command(actions, "list", "show every valid entry", "memory:show_all")
    get = _command(actions, "get", "show one entry", "memory:show_one")
    put = _command(actions, "set", "write a version; runs that read the old one send no further write", "memory:put")
    forget = _command(actions, "forget", "erase an entry; runs that read it send no further write", "memory:forget")

    for parser in (get, put, forget):
        parser.add_argument("key", metavar="KEY")
    put.add_argument("text", metavar="VALUE", help="text, unless --parse is given")
    put.add_argument("--parse", action="store_true", help="read VALUE as JSON")
    put.add_argument("--expires", dest="expires_at", metavar="TIME", help="such as 2027-03-01T09:00:00Z")
    for parser in (listing, get, put, forget):
        parser.add_argument("--scope", metavar="S", default="user", help="user (the default) or project:NAME")


def _servers(commands: _Commands) -> None:
    dev = _command(commands, "dev", "run Temporal, its UI, the database, a worker and the API", json=False)
    dev.add_argument("--port", metavar="N", type=_port, help=f"default: {USUAL_API_PORT} if it is free; 0: any")
    dev.add_argument("--no-worker", dest="worker", action="store_false", help="leave the work to `stanchion worker`")

    api = _command(commands, "api", "run the API against a running Temporal", "servers:api", json=False)
    api.add_argument("--host", metavar="H", default=LOOPBACK, help="default: %(default)s")
    api.add_argument("--port", metavar="N", type=_port, default=USUAL_API_PORT, help="default: %(default)s")

    worker = _command(commands, "worker", "run a worker against a running Temporal", "servers:worker", json=False)
    worker.add_argument("--health-port", metavar="N", type=_port, help="serve /healthz and /readyz on this port")
    worker.add_argument("--health-host", metavar="H", default=LOOPBACK, help="default: %(default)s")

    for parser in (dev, api, worker):
        parser.add_argument("app_reference", nargs="?", **_APP)
        parser.set_defaults(signalled_status=0)  # A signal is how a server is meant to end.


def _tokens(commands: _Commands) -> None:
    token = commands.add_parser("token", help="create, list and revoke API tokens")
    actions = token.add_subparsers(metavar="ACTION", required=True)

    create = _command(actions, "create", "print a new token; it cannot be shown again", "token:create", json=False)
    create.register("type", None, str)  # Such bytes in a name are refused, not replaced.
    create.add_argument("name", metavar="NAME")
    create.add_argument("--role", dest="user_roles", metavar="R", action="append", default=[], help="may be repeated")
    create.add_argument(
        "--project", dest="projects", metavar="P", action="append", default=[], help="may be repeated; default: default"
    )

    _command(actions, "list", "show each token's name, roles and projects", "token:show_all")

    revoke = _command(actions, "revoke", "end a token and close its streams", "token:revoke", json=False)
    revoke.add_argument("name", metavar="NAME")


def _upkeep(commands: _Commands) -> None:
    _command(commands, "migrate", "create or upgrade the database schema", json=False)

    replay = _command(commands, "replay", "check that this code can carry on from recorded histories")
    replay.add_argument("run_ids", metavar="RUN", nargs="*", help="default: every workflow open on the task queue")

    _command(commands, "doctor", "check the settings, database, Temporal and model")


class _ShowVersion(Action):
    def __call__(self, parser: ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version  # Too slow to import for every command.

        show(f"stanchion {version('stanchion')}")
        parser.exit()


def add_json_option(parser: ArgumentParser, dest: str = "json") -> None:
    parser.add_argument("--json", dest=dest, action="store_true", help="print one JSON value on standard output")


def positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _time(text: str) -> str:
    """An age becomes a time. The API judges anything else."""
    if not (age := re.fullmatch(r"([0-9]{1,5})([dhm])", text)):
        return text
    unit = {"d": "days", "h": "hours", "m": "minutes"}[age[2]]
    return (datetime.now(UTC) - timedelta(**{unit: int(age[1])})).isoformat()


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise ArgumentTypeError(f"{text!r} is not a port: use 1 to 65535, or 0 for any free one")
    return int(text)
