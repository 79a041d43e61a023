import json
import subprocess
from pathlib import Path

from playwright.sync_api import expect


def test_the_stores_rules_hold():
    rules = Path(__file__).with_name("store.test.js")

    result = subprocess.run(["node", "--test", rules], capture_output=True, text=True, check=False)

    assert result.returncode == 0, result.stdout + result.stderr


def test_a_card_of_an_unknown_schema_shows_its_body(ana, visit):
    card = {"id": "card_1", "version": 1, "pinned": True, "body": "From <b>later</b>", "task": {"schema_version": 2}}
    me = visit(ana, "new")
    me.page.route("**/cards", lambda route: route.fulfill(body=json.dumps({"cards": [card], "replay_seq": 0})))

    expect(me.open(ana.address).main.get_by_role("article")).to_have_text("From <b>later</b>")
