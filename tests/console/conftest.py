import pytest

from stanchion.testing import Stack
from tests.console.browser import Visitor, running_chromium
from tests.console.office import Office


# Playwright keeps an event loop running on this thread, so it must be gone before the tests of another folder start.
@pytest.fixture(scope="package")
def browser(temporal_address):
    with running_chromium() as browser:
        yield browser


@pytest.fixture(scope="package")
def office(temporal_address):
    office = Office()
    settings = {"temporal_ui": "http://127.0.0.1:8233", "max_upload_bytes": 200_000}
    with Stack(office.app, office.reply, temporal_address=temporal_address, **settings) as office.stack:
        yield office


@pytest.fixture
def ana(office):
    return office.person()


@pytest.fixture
def visit(browser, office):
    """Opens the console as a person, in their conversation unless told otherwise. Any fault in it fails the test."""
    visitors = []

    def visit(person=None, address=None, *, url=None, **options):
        visitors.append(Visitor(browser, url or office.stack.url, person and person.token, **options))
        return visitors[-1].open(person.address if person and address is None else address or "")

    yield visit
    for visitor in visitors:
        visitor.context.close()
    assert [fault for visitor in visitors for fault in visitor.faults] == []
