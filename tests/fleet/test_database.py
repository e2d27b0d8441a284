import json
import socket
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from axlebox import AxleboxError, InputError, load_vehicle
from axlebox.fleet import Fleet
from axlebox.fleet.storage import schema
from benchmarks.references.fleet.builders import TODAY, store, wheel
from benchmarks.references.fleet.databases import connect


def test_the_migrations_produce_the_declared_schema(db):
    with connect(db) as connection:
        context = MigrationContext.configure(connection, opts={"version_table": schema.VERSION_TABLE})
        assert context.get_current_revision() == schema.REVISION
        assert compare_metadata(context, schema.metadata) == []


def test_a_database_of_the_first_version_still_opens(tmp_path):
    """The dump is frozen. If this fails, write a migration; do not dump it again."""
    with closing(sqlite3.connect(tmp_path / "old.db")) as connection:
        connection.executescript(Path(__file__).with_name("version_1.sql").read_text(encoding="utf-8"))
    with Fleet(tmp_path / "old.db", today=TODAY) as fleet:
        listed = [(item.wheel, item.state, item.measurements) for item in fleet.worklist().items]
        assert listed == [("1L", "watch", 4), ("2L", "unassessed", 0)]
        page = fleet.wheel("T1", "1L")
        assert (page.item.due.quantity, page.latest.orders[17].level_db, page.latest.flats[0].length_mm) == (
            "order 18",
            32,
            22,
        )
        assert fleet.diagnosis(1).wheelsets[0].diameter_difference_mm == 0.2
        assert fleet.vehicle("T1").turnings[0].note == "lathe 2"
        store(fleet, 0, wheel(33), vehicle="metro")
        fleet.set_limits(load_vehicle("metro").changed(limits={"order_level_db": {"action": 28}}))
        assert fleet.worklist().items[0].state == "action"


def test_an_upgrade_withdraws_the_all_clears_that_unassessed_runs_had_followed(db):
    with Fleet(db) as fleet:
        store(fleet, 5, wheel(), wheel(name="1R"))
    followed = "The newest run, on 2026-11-30: The sensor clips."
    with connect(db) as connection:
        left = schema.wheels.c.wheel == "1L"
        item = json.loads(connection.scalar(sa.select(schema.wheels.c.item).where(left)))
        item["reasons"].append(followed)
        connection.execute(schema.wheels.update().where(left), {"item": json.dumps(item)})
        connection.execute(sa.text(f"UPDATE {schema.VERSION_TABLE} SET version_num = '0001'"))
    with Fleet(db, today=TODAY) as fleet:
        (withdrawn,), (kept,) = (fleet.worklist(states=[state]).items for state in ("unassessed", "ok"))
    assert (withdrawn.state, withdrawn.reasons, kept.wheel) == ("unassessed", (followed,), "1R")


def test_a_newer_format_is_refused(db):
    with connect(db) as connection:
        connection.execute(sa.text(f"UPDATE {schema.VERSION_TABLE} SET version_num = '9999'"))
    with pytest.raises(InputError, match="newer Axlebox"):
        Fleet(db)


def test_asking_for_a_fleet_that_is_not_there_makes_none(db, cli, tmp_path):
    outcome = cli("fleet", "worklist", "--db", db)
    assert (outcome.code, outcome.out, list(tmp_path.iterdir())) == (2, "", [])
    assert "holds no fleet" in outcome.err


def test_a_file_that_is_no_database_is_left_alone(tmp_path):
    path = tmp_path / "run.csv"
    path.write_bytes(b"time,1L_z\n" * 100)
    with pytest.raises(AxleboxError, match="not a database"):
        Fleet(path)
    assert path.read_bytes() == b"time,1L_z\n" * 100


def test_a_file_name_is_not_read_as_a_url(tmp_path):
    Fleet(tmp_path / "new folder" / "100% #1.db").close()
    assert (tmp_path / "new folder" / "100% #1.db").exists()


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:hunter2@{address}/fleet",
        "postgres://me@{address}/fleet?password=hunter2",
        "postgresql://me:p@hunter2@{address}/fleet",
        "postgresql://me:hunter2",
        "postgresql:/me:hunter2@{address}/fleet",
        "mysql://me:hunter2@{address}/fleet",
        "host={address} password=hunter2",
    ],
)
def test_no_message_shows_a_password(cli, url):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        outcome = cli(
            "fleet", "worklist", "--db", url.format(address=f"127.0.0.1:{unlistening.getsockname()[1]}")
        )
    assert outcome.code == 2
    assert "--db" in outcome.err
    assert "hunter2" not in outcome.err + outcome.out
