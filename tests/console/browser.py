"""Chromium, and a person at the console."""

import shutil
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples" / "documents"
PATIENCE_MS = 45_000

_STORE_ONLY = """(token) => {
  for (const storage of [localStorage, sessionStorage]) storage.clear();
  if (token) localStorage.setItem("stanchion.token", token);
}"""
_DROP = """async (files) => {
  const transfer = new DataTransfer();
  for (const [name, bytes] of files) transfer.items.add(new File([new Uint8Array(bytes)], name));
  return transfer;
}"""


@contextmanager
def running_chromium():
    # The shell has no windows of its own to draw, and takes far less processor time.
    program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    assert program, "There is no `chromium` on PATH. `make test` installs it where there is apt."
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as browser:
        yield browser


def lose_reply(route):
    route.fetch()
    route.abort()


class Visitor:
    """A person in a page that has its own profile. It keeps every script error, policy violation and way out.

    The console's policy makes a violation of any request to another host.
    """

    def __init__(self, page, url, token=None, *, width=1440, height=900, color_scheme="light", headers=None):
        self.page, self.context, self.url = page, page.context, url
        self.faults = []
        page.set_default_timeout(PATIENCE_MS)
        page.set_viewport_size({"width": width, "height": height})
        page.emulate_media(color_scheme=color_scheme, reduced_motion="reduce")
        page.set_extra_http_headers(headers or {})
        if not page.url.startswith(f"{url}/"):
            page.goto(f"{url}/healthz")
        page.evaluate(_STORE_ONLY, token)
        self._listeners = {"pageerror": self._broke, "console": self._heard, "framenavigated": self._went}
        for event, listener in self._listeners.items():
            page.on(event, listener)
        self.nav, self.main = page.get_by_role("navigation"), page.get_by_role("main")
        self.work = page.get_by_role("complementary")
        self.message = page.get_by_role("textbox", name="Message")

    def _broke(self, error):
        self.faults.append(error.stack)

    def _heard(self, line):
        if line.type == "error" and not line.text.startswith("Failed to load resource"):
            self.faults.append(line.text)

    def _went(self, frame):
        if not frame.url.startswith(f"{self.url}/"):
            self.faults.append(f"a visit to {frame.url}")

    def leave(self, url):
        """Unload the console, and return the page, which now rests on the server at `url`."""
        self.page.mouse.move(0, 0)
        self.page.unroute_all(behavior="ignoreErrors")
        for event, listener in self._listeners.items():
            self.page.remove_listener(event, listener)
        self.page.goto(f"{url}/healthz")
        return self.page

    def open(self, address=""):
        self.page.goto(f"{self.url}/#/{address}")
        return self

    def button(self, name, within=None):
        return (within or self.page).get_by_role("button", name=name, exact=True)

    def card(self, title):
        return self.main.get_by_role("article", name=title)

    def say(self, text):
        self.message.fill(text)
        self.message.press("Enter")

    def drop(self, files):
        """Drag files, given as {name: bytes}, onto the conversation."""
        transfer = self.page.evaluate_handle(_DROP, [[name, list(content)] for name, content in files.items()])
        self.message.dispatch_event("dragenter", {"dataTransfer": transfer})
        expect(self.page.get_by_text("Drop to add to your message")).to_be_visible()
        self.message.dispatch_event("drop", {"dataTransfer": transfer})

    def lose_next_reply(self, url, *, holding=b""):
        """Lose the reply to one write to `url` whose body has `holding`. Other requests may arrive before it."""
        lost = []

        def choose(route):
            request = route.request
            if lost or request.method == "GET" or holding not in (request.post_data_buffer or b""):
                return route.fallback()
            lost.append(request)
            lose_reply(route)
            # A routed request waits for this thread, which may by then be waiting for the server.
            return self.page.unroute(url, choose)

        self.page.route(url, choose)

    def tab_to(self, target, key="Tab"):
        expect(target).to_be_visible()
        for _ in range(150):
            if target.evaluate("(element) => element === document.activeElement"):
                return
            self.page.keyboard.press(key)
        raise AssertionError(f"The keyboard cannot reach {target}")
