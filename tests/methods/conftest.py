import pytest

from axlebox import io, methods
from tests.methods.runs import labelled_runs


@pytest.fixture(scope="session")
def model():
    return methods.train(*labelled_runs())


@pytest.fixture(scope="session")
def manifest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelled")
    rows = []
    for index, (recording, label, group) in enumerate(zip(*labelled_runs(), strict=True)):
        io.write_recording(recording, folder / f"run{index}.csv")
        rows.append({"file": f"run{index}.csv", "label": label, "group": group, "depot": "north"})
    io.write_table(rows, folder / "manifest.csv")
    return folder / "manifest.csv"
