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
def idle_pages(browser):
    """The console loads in a used page with half the work that it takes in a new one."""
    return []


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
def visit(browser, idle_pages, office):
    """Opens the console as a person, in their conversation unless told otherwise. Any fault in it fails the test."""
    visitors = []

    def visit(person=None, address=None, *, url=None, **options):
        page = idle_pages.pop() if idle_pages else browser.new_page()
        visitors.append(Visitor(page, url or office.stack.url, person and person.token, **options))
        return visitors[-1].open(person.address if person and address is None else address or "")

    yield visit
    idle_pages.extend(visitor.leave(office.stack.url) for visitor in reversed(visitors))
    assert [fault for visitor in visitors for fault in visitor.faults] == []
