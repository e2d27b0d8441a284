import shutil

import pytest

from axlebox.dashboard.access import Access
from axlebox.fleet import Fleet
from tests.dashboard.serving import TODAY, TOKEN, fill, serving
from tests.report.browser import browser, page  # noqa: F401


@pytest.fixture(scope="session")
def filled_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("dashboard") / "fleet.db"
    with Fleet(path, today=TODAY) as fleet:
        fill(fleet)
    return path


@pytest.fixture(scope="module")
def fleet(filled_file, tmp_path_factory):
    """One copy for each module. A test that writes uses a vehicle of its own, or undoes the write."""
    with Fleet(shutil.copy(filled_file, tmp_path_factory.mktemp("dashboard")), today=TODAY) as fleet:
        yield fleet


@pytest.fixture(scope="module")
def client(fleet):
    with serving(fleet, Access(upload_bytes=2_000_000)) as client:
        yield client


@pytest.fixture(scope="module")
def locked(fleet):
    with serving(fleet, Access.for_server("127.0.0.1", TOKEN, ["Depot.example"])) as client:
        yield client
