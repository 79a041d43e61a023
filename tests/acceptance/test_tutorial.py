"""Types each command of the tutorial into its terminal, and expects the output that the page shows."""

import io
import re
import shlex
import shutil
import signal
import socket
import sys
from collections import defaultdict
from contextlib import closing, redirect_stderr, redirect_stdout

import pytest

from stanchion.cli.main import main
from tests.support.commands import Shell
from tests.support.guides import DOCS
from tests.support.reports import EXAMPLE
from tests.support.waiting import wait_until

BLOCK = re.compile(r"^```console\n# (\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)
TYPED = re.compile(r"^(\$ (?:.*\\\n)*.*|\^C)\n", re.MULTILINE)
# What the page shows of these stands for whatever this run makes, and is swapped for it in later commands.
MADE = r"(?:run|apr|eff)_[0-9a-f]{23}|stn_[\w-]+|(?:sha256:)?[0-9a-f]{64}"
VARYING = r"\d{4}-\d\d-\d\dT[\d:.]+Z|[\d.,]+ (?:s\b|tokens|out)|127\.0\.0\.1:\d+|worker_[0-9a-f]{23}"
LEFT_OUT = re.compile(
    r"^(?:Using the `stanchion dev` at|The worker \S+ is lost\.|The run (?:is queued|has)) .*\n", re.MULTILINE
)
# The rest end at once, and run in this process, which saves seconds for each.
OWN_PROCESS = {"dev", "worker", "flow", "publish"}


class Terminal:
    def __init__(self):
        self.exported, self.job, self.printed, self.read = {}, None, "", 0

    def unread(self):
        text = self.job.stderr + self.job.stdout if self.job else self.printed
        return LEFT_OUT.sub("", text)[self.read :]


class Reader:
    def __init__(self, shell):
        self.shell, self.terminals, self.made = shell, defaultdict(Terminal), {}

    def follow(self, page):
        for name, block in BLOCK.findall(page):
            terminal, (continued, *steps) = self.terminals[name], TYPED.split(block)
            self.expect(terminal, continued)
            for typed, shown in zip(steps[::2], steps[1::2], strict=True):
                if typed == "^C":
                    terminal.job.signal(signal.SIGINT).finish()
                else:
                    self.enter(terminal, re.sub(MADE, lambda made: self.made[made[0]], typed[2:]))
                self.expect(terminal, shown)
                if terminal.job and not shown:
                    assert terminal.job.finish().status == 0

    def enter(self, terminal, line):
        status = terminal.job and terminal.job.finish().status
        assert terminal.unread() == "", "the page leaves out the end of the last command's output"
        terminal.job, terminal.printed, terminal.read = None, "", 0
        words = shlex.split(line.replace("\\\n", ""))
        variables = dict(terminal.exported)
        while "=" in words[0]:
            variables.update([words.pop(0).split("=", 1)])
        match words:
            case ["export", assignment]:
                terminal.exported.update([assignment.split("=", 1)])
            case ["echo", "$?"]:
                terminal.printed = f"{status}\n"
            case ["python", *arguments]:
                terminal.job = self.start([sys.executable], arguments, variables)
            case ["stanchion", command, *arguments] if command in OWN_PROCESS:
                free_ports = ["--port", "0"] if command == "dev" else []
                terminal.job = self.start(self.shell.program, [command, *arguments, *free_ports], variables)
            case ["stanchion", *arguments]:
                terminal.printed = self.run_here(arguments, variables)
            case _:
                pytest.fail(f"this test cannot type {line}")

    def start(self, program, arguments, variables):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(self.shell, "program", program)
            return self.shell.start(*arguments, **variables)

    def run_here(self, arguments, variables):
        with pytest.MonkeyPatch.context() as patch, redirect_stdout(io.StringIO()) as out, redirect_stderr(out):
            patch.chdir(self.shell.folder)
            for name, value in variables.items():
                patch.setenv(name, value)
            main(arguments)
        return out.getvalue()

    def expect(self, terminal, shown):
        def settled():
            has_ended = terminal.job is None or terminal.job.process.poll() is not None
            return re.match(self.pattern(shown), terminal.unread()) or has_ended

        try:
            wait_until(settled)
        finally:
            found = re.match(self.pattern(shown), terminal.unread())
            assert found, f"The page shows:\n{shown}\nThe terminal shows:\n{terminal.unread()}"
        terminal.read += found.end()
        self.made.update(zip(self.new_in(shown), found.groups(), strict=True))

    def new_in(self, shown):
        return [made for made in re.findall(MADE, shown) if made not in self.made]

    def pattern(self, shown):
        def part(text):
            if re.fullmatch(MADE, text):
                return re.escape(self.made[text]) if text in self.made else f"({MADE})"
            if re.fullmatch(VARYING, text):
                return f"(?:{VARYING})"
            return r"(?:.*\n)+" if text == "...\n" else re.escape(text)

        return "".join(map(part, re.split(rf"({MADE}|{VARYING}|^\.\.\.\n)", shown, flags=re.MULTILINE)))


@pytest.mark.timeout(600)
def test_every_command_of_the_tutorial_prints_what_the_page_shows(tmp_path):
    page = (DOCS / "tutorial.md").read_text()
    assert len(BLOCK.findall(page)) == page.count("```console")
    folder = shutil.copytree(EXAMPLE, tmp_path / "report", ignore=shutil.ignore_patterns(".*", "*.db*"))
    with socket.create_server(("127.0.0.1", 0)) as free:
        service_url = f"http://127.0.0.1:{free.getsockname()[1]}"

    with closing(Shell(folder, REPORT_SERVICE_URL=service_url)) as shell:
        Reader(shell).follow(page)
