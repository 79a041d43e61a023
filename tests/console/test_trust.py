"""Who is signed in, and what other people's text may do to the page."""

import re
from contextlib import closing

import httpx2
from playwright.sync_api import expect

from stanchion import App, Principal
from stanchion.store.db.database import Database
from stanchion.store.people import sign_in
from stanchion.testing import Stack, call
from tests.console.office import LAUNCH, refund
from tests.support.desk import checkpoint, finding, revoke

MARKUP = "<img src=x onerror=alert(1)><i class=planted>"


def sign_in_code(office, name):
    with closing(Database(office.stack.settings.resolved_database_url)) as database, database.transaction() as db:
        return sign_in.create_code(db, name)


def test_a_link_signs_in_once_and_leaves_the_address(office, ana, visit):
    link = f"{office.stack.url}/#code={sign_in_code(office, ana.name)}"
    me, latecomer = visit(), visit()

    me.page.goto(link)
    expect(me.nav.get_by_text(ana.name)).to_be_visible()
    latecomer.page.goto(link)

    expect(latecomer.page.get_by_role("alert")).to_contain_text("already used")
    assert me.page.url == latecomer.page.url == f"{office.stack.url}/#/"
    me.page.reload()
    expect(me.nav.get_by_text(ana.name)).to_be_visible()


def test_a_switch_of_identity_leaves_nothing_of_the_person_before(office, ana, visit):
    ana.wait_for_report(ana.review("A private matter", LAUNCH, "Private result."))
    ben = office.person()
    me = visit(ana)
    me.message.fill("A private draft")
    delayed = []
    me.page.route("**/passages?*", lambda route: delayed.append((route, route.fetch())), times=1)
    me.main.get_by_role("link", name="3 March 2027").click()
    expect(me.work.get_by_role("heading", name="plan.md")).to_be_visible()

    me.button("Sign out").click()
    for token in ("wrong", ben.token):
        me.page.get_by_label("Token").fill(token)
        me.button("Sign in").click()
        expect(me.page.get_by_text("is not valid" if token == "wrong" else "This is not available")).to_be_visible()
    ((route, passages),) = delayed
    route.fulfill(response=passages)

    expect(me.work.get_by_role("alert")).to_be_visible()
    assert not re.search(rf"(?i)private|march|plan\.md|{ana.name}\b", me.page.content() + me.page.title())
    assert ana.token not in me.page.evaluate("JSON.stringify([localStorage, sessionStorage])")


def test_a_revoked_token_clears_the_page(office, ana, visit):
    ana.ask("A private answer.")
    me = visit(ana)
    expect(me.main.get_by_text("A private answer.")).to_be_visible()

    revoke(office.stack, ana.name)

    expect(me.page.get_by_role("alert")).to_contain_text("Your session has ended")
    assert "private" not in me.page.content()


def test_a_host_application_can_sign_people_in_by_its_own_header(temporal_address, visit):
    app = App()

    @app.authenticate
    async def who(headers):
        return Principal(headers["x-user"], [], ["default"]) if "x-user" in headers else None

    with Stack(app, temporal_address=temporal_address, worker=False) as stack:
        me = visit(url=stack.url, headers={"X-User": "hosted-hana"})
        expect(me.nav.get_by_text("hosted-hana")).to_be_visible()
        expect(me.button("Sign out")).to_have_count(0)


def test_markup_stays_text_wherever_it_comes_from(office, ana, visit):
    planted = checkpoint("planted", finding("planted", f"Found {MARKUP}", passage="s1.1"))
    files = [(f"{MARKUP}.txt", f"Written {MARKUP}".encode())]
    ana.wait_for_report(ana.review(f"Goal {MARKUP}", planted, f"Concluded {MARKUP}", files=files))
    links = f"[safe]({office.stack.url}/healthz) [unsafe](javascript:alert(1)) ![picture]({office.stack.url}/healthz)"
    reply = f"**Said** {MARKUP} <code>{MARKUP}\n\n<script>alert(1)</script>\n\n{links} [s1.1] [s9.9]"
    ana.client.get_run(ana.ask(call("echo", {"text": f"Echoed {MARKUP}"}), reply, text=f"Asked {MARKUP}"), wait=60)
    me = visit(ana)

    def expect_as_text(pane, *leads):
        for lead in leads:
            expect(pane).to_contain_text(f"{lead} {MARKUP}")
        expect(me.page.locator("#console :is(.planted, script, img:not(nav img))")).to_have_count(0)

    expect_as_text(me.main, "Goal", "Found", "Written", "Concluded", "Asked", "Said")
    answer = me.main.locator(".message").last
    expect(answer.locator("strong")).to_have_text("Said")
    expect(answer.locator(".prose a[target][href]")).to_have_text(["safe", "picture"])
    expect(answer.locator(".unfounded").last).to_have_text("s9.9: no source")
    me.main.locator("a.quote").click()
    expect_as_text(me.work, "Written")
    expect(me.work.get_by_role("heading", level=2)).to_have_text(f"{MARKUP}.txt")
    answer.get_by_role("link", name="Timeline").click()
    me.work.locator("summary", has_text="echo").click()
    expect_as_text(me.work, "Echoed")


def test_an_approval_spells_out_characters_that_cannot_be_seen(ana, visit):
    run_id = ana.ask(refund("A\u202e1\x85\xa0\u3164 2"), "Done.")

    expect(visit(ana).main.locator(".arguments dd > :first-child")).to_have_text(
        ['"A\\u{202e}1\\u{85}\\u{a0}\\u{3164} 2"', "480"]
    )
    ana.client.stop_run(run_id)


def test_the_page_is_served_under_a_strict_policy(office):
    for path in ("/", "/console/index.html", "/console/main.js"):
        headers = httpx2.get(office.stack.url + path, trust_env=False).raise_for_status().headers
        policy = dict(part.split(" ", 1) for part in headers["content-security-policy"].split("; "))

        assert (policy["default-src"], policy["frame-ancestors"]) == ("'none'", "'none'")
        assert {allowed for name, allowed in policy.items() if name.endswith("-src")} == {"'none'", "'self'"}
        assert headers["cache-control"] == "no-cache"


def test_a_browser_keeps_only_the_files_of_the_version_that_the_server_has(office):
    page = httpx2.get(office.stack.url, trust_env=False)
    [script] = re.findall(r'<script type="module" src="(console@\w+/main.js)"', page.text)

    present, other = (
        httpx2.get(f"{office.stack.url}/{path}", trust_env=False) for path in (script, "console@0/main.js")
    )

    assert present.text == other.text
    kept = [answer.headers["cache-control"] for answer in (page, present, other)]
    assert kept == ["no-cache", "max-age=31536000, immutable", "no-cache"]
