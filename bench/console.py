"""The console: how soon an event shows, how fast a long conversation opens, and what open streams cost.

Run from the repository's root: python -m bench.console [--samples N] [--events N] [--streams N]
The API runs in this process on SQLite. Events are committed through another connection, as a worker commits them.
"""

import argparse
import socket
import statistics
import sys
import time
from contextlib import ExitStack, closing
from urllib.parse import urlsplit

from sqlalchemy import Pool, event

from bench.review import report
from stanchion.store.db.database import Database
from stanchion.store.events import messages
from stanchion.testing import Stack
from tests.console.browser import Visitor, running_chromium

MAX_SHOW_SECONDS = 0.2
MAX_OPEN_RATIO = 2
MAX_CONNECTIONS_A_STREAM = 0.1
FEW_EVENTS = 100

# The page's clock at the first frame that holds each answer.
_NOTE_WHEN_SHOWN = """
window.shownAt = {};
new MutationObserver(() => {
  const text = [...document.querySelectorAll(".prose")].at(-1)?.textContent.trim();
  requestAnimationFrame(() => (shownAt[text] ??= Date.now() / 1000));
}).observe(document, { childList: true, subtree: true });
"""


def commit_answers(database, conversation_id, texts):
    with database.transaction() as db:
        for text in texts:
            messages.post(db, conversation_id, "answer", text, None)


def conversation_with(stack, database, events):
    conversation_id = stack.client().create_conversation("reviewer")["id"]
    commit_answers(database, conversation_id, [*(f"Answer {number}" for number in range(events - 1)), "The last"])
    return conversation_id


def shown_at(page, text):
    while (at := page.evaluate("(text) => shownAt[text]", text)) is None:
        page.get_by_text(text, exact=True).wait_for()
    return at


def open_seconds(visitor, conversation_id):
    visitor.page.goto("about:blank")
    start = time.time()
    return shown_at(visitor.open(f"conversations/{conversation_id}").page, "The last") - start


def show_seconds(visitor, database, conversation_id, text):
    start = time.time()
    commit_answers(database, conversation_id, [text])
    return shown_at(visitor.page, text) - start


def read_until(lines, wanted):
    assert any(wanted in line for line in lines), f"the stream ended before {wanted}"


def hold_streams(stack, database, count):
    """The most database connections in use at once, and the time for one event to reach every stream."""
    conversation_id, address = conversation_with(stack, database, 1), urlsplit(stack.url)
    request = (
        f"GET /v1/conversations/{conversation_id}/stream HTTP/1.1\r\n"
        f"Host: {address.netloc}\r\nAuthorization: Bearer {stack.token()}\r\n\r\n"
    )
    in_use, counts = set(), []
    event.listen(Pool, "checkout", lambda _, record, __: (in_use.add(record), counts.append(len(in_use))))
    event.listen(Pool, "checkin", lambda _, record: in_use.discard(record))
    with ExitStack() as held:
        streams = []
        for _ in range(count):
            connection = held.enter_context(socket.create_connection((address.hostname, address.port), timeout=120))
            connection.sendall(request.encode())
            streams.append(held.enter_context(connection.makefile("rb")))
        for stream in streams:
            read_until(stream, b"The last")
        start = time.perf_counter()
        commit_answers(database, conversation_id, ["To everyone"])
        for stream in streams:
            read_until(stream, b"To everyone")
        return max(counts), time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=9)
    parser.add_argument("--events", type=int, default=10_000)
    parser.add_argument("--streams", type=int, default=500)
    options = parser.parse_args()
    samples = range(options.samples)

    with Stack(worker=False) as stack, closing(Database(stack.settings.resolved_database_url)) as database:
        short, long = (conversation_with(stack, database, events) for events in (FEW_EVENTS, options.events))
        with running_chromium() as browser:
            visitor = Visitor(browser.new_page(), stack.url, stack.token())
            visitor.context.add_init_script(_NOTE_WHEN_SHOWN)
            open_seconds(visitor, short)
            pairs = [(open_seconds(visitor, short), open_seconds(visitor, long)) for _ in samples]
            shows = [show_seconds(visitor, database, long, f"Sample {number}") for number in samples]
        connections, reach = hold_streams(stack, database, options.streams)

    show, (few, many) = statistics.median(shows), map(statistics.median, zip(*pairs, strict=True))
    met = [
        report(
            f"commit to page: median {show * 1000:.0f} ms, worst {max(shows) * 1000:.0f} ms", show <= MAX_SHOW_SECONDS
        ),
        report(
            f"open: {few:.2f} s with {FEW_EVENTS} events, {many:.2f} s with {options.events:,}, {many / few:.2f}x",
            many / few <= MAX_OPEN_RATIO,
        ),
        report(
            f"{options.streams} streams: {connections} database connections at most; an event to all in {reach:.2f} s",
            connections <= options.streams * MAX_CONNECTIONS_A_STREAM,
        ),
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
