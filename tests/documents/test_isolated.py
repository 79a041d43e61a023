import asyncio
import itertools
import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from stanchion.documents import isolated
from stanchion.domain.errors import Invalid, TooLarge
from tests.documents.files import LIMIT, docx, read

SLOW = "- *Item* one\n" * 1_000_000
SCRIPT = """
import asyncio
from stanchion.documents.isolated import read_isolated
print("started", flush=True)
print(asyncio.run(read_isolated("a.md", {}, max_unpacked_bytes=1)).passages[0].text)
"""


def read_isolated(name, content, limit=LIMIT):
    return isolated.read_isolated(
        name, content.encode() if isinstance(content, str) else content, max_unpacked_bytes=limit
    )


def fork_servers(pid=None):
    found = []
    for child in psutil.Process(pid).children():
        with suppress(psutil.Error):
            if "stanchion.documents.child" in child.cmdline():
                found.append(child)
    return found


def readers(pid=None):
    return [reader for server in fork_servers(pid) for reader in server.children()]


async def until(condition, seconds=30):
    async with asyncio.timeout(seconds):
        while not (result := condition()):  # noqa: ASYNC110
            await asyncio.sleep(0.01)
    return result


def test_a_result_of_many_frames_equals_reading_in_process():
    content = "Item,Cost\n" + "水泵,1\n" * 5000

    assert asyncio.run(read_isolated("a.csv", content)) == read("a.csv", content)
    assert asyncio.run(read_isolated("a.csv", "")) == read("a.csv", "")


def test_a_refusal_keeps_its_kind_code_and_message():
    with pytest.raises(TooLarge, match=r"a\.docx is too large") as raised:
        asyncio.run(read_isolated("a.docx", docx(""), limit=10))

    assert raised.value.code == "too_large"


def test_a_crashed_reader_is_only_a_damaged_file():
    async def crash():
        await until(lambda: readers() == [])
        reading = asyncio.create_task(read_isolated("a.md", SLOW))
        (await until(readers))[0].kill()
        await reading

    with pytest.raises(Invalid, match="crashed") as raised:
        asyncio.run(crash())

    assert raised.value.code == "damaged"


def test_a_fork_server_that_has_died_is_replaced():
    assert asyncio.run(read_isolated("a.txt", "First.")).passages[0].text == "First."
    (server,) = fork_servers()
    server.kill()
    asyncio.run(until(lambda: server.status() == psutil.STATUS_ZOMBIE))

    assert asyncio.run(read_isolated("a.txt", "Second.")).passages[0].text == "Second."


def test_a_file_that_waits_for_a_fork_server_that_dies_is_read_by_the_next():
    async def scenario():
        await until(lambda: readers() == [])
        slow = asyncio.create_task(read_isolated("a.md", SLOW))
        (reader,) = await until(readers)
        await until(lambda: reader.cpu_times().user > 0.05)
        server = reader.parent()
        reader.suspend()
        server.suspend()
        try:
            await until(lambda: server.status() == psutil.STATUS_STOPPED)
            queued = asyncio.create_task(read_isolated("a.txt", "Quick."))
            await until(isolated._fork_server._lock.locked)
            server.kill()
            assert (await asyncio.wait_for(queued, 30)).passages[0].text == "Quick."
        finally:
            reader.kill()
            await asyncio.gather(slow, return_exceptions=True)

    asyncio.run(scenario())


def test_a_reader_that_takes_too_long_is_stopped(monkeypatch):
    monkeypatch.setattr(isolated, "MAX_SECONDS", 0.2)

    with pytest.raises(TooLarge, match=r"more than 0\.2 seconds"):
        asyncio.run(read_isolated("a.md", SLOW))

    asyncio.run(until(lambda: readers() == [], seconds=2))


@pytest.mark.parametrize(("share", "is_given_time"), [(0, False), (0.01, True), (1, False)])
def test_only_a_reader_that_a_busy_machine_holds_up_is_given_more_time(monkeypatch, share, is_given_time):
    monkeypatch.setattr(isolated, "MAX_SECONDS", 0.01)
    used = itertools.count(step=share * isolated.MAX_SECONDS)

    async def receive_a_late_frame():
        answer, looks = asyncio.StreamReader(), itertools.count()

        def processor_seconds(_):
            if next(looks) == 3:
                answer.feed_data(isolated.child.FRAME_LENGTH.pack(len(frame := b'["end", []]')) + frame)
            return next(used)

        monkeypatch.setattr(isolated, "_processor_seconds", processor_seconds)
        with suppress(TimeoutError):
            return await isolated._receive_within_limit(answer, 0)

    assert asyncio.run(receive_a_late_frame()) == (("end", []) if is_given_time else None)


def test_a_file_waits_for_a_free_reader_and_cancelling_frees_one(monkeypatch):
    monkeypatch.setattr(isolated, "MAX_READERS", 1)

    async def scenario():
        slow = asyncio.create_task(read_isolated("a.md", SLOW))
        quick = asyncio.create_task(read_isolated("a.txt", "Quick."))
        (reader,) = await until(readers)
        await until(lambda: reader.cpu_times().user > 0.5)
        assert readers() == [reader]
        assert not quick.done()
        slow.cancel()
        assert (await quick).passages[0].text == "Quick."
        assert slow.cancelled()
        await until(lambda: not reader.is_running(), seconds=2)

    asyncio.run(scenario())


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_reader_does_not_outlive_its_parent(ending):
    def has_ended(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    async def scenario(parent):
        (reader,) = await until(lambda: readers(parent.pid))
        server = reader.parent()
        try:
            await until(lambda: reader.cpu_times().user > 0.5)
            parent.send_signal(ending)
            await until(lambda: has_ended(reader) and has_ended(server))
        finally:
            with suppress(psutil.NoSuchProcess):
                reader.kill()

    # A shell starts a background job with SIGINT ignored. Children inherit that, and Python then installs no handler.
    interruptible = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    script = interruptible + SCRIPT.format(r'b"- *Item* one\n" * 3_000_000')
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.DEVNULL) as parent:
        asyncio.run(scenario(parent))


def test_the_callers_script_and_working_folder_are_not_imported(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT.format('b"Text."'))
    (tmp_path / "work").mkdir()
    (tmp_path / "work" / "json.py").write_text("raise SystemExit(3)")

    output = subprocess.check_output([sys.executable, tmp_path / "script.py"], cwd=tmp_path / "work", text=True)

    assert output == "started\nText.\n"
