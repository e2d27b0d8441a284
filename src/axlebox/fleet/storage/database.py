"""Opening a fleet database, bringing it up to date, and its transactions and its rows."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from axlebox.errors import AxleboxError, InputError, import_extra
from axlebox.fleet.storage.schema import REVISION, VERSION_TABLE

DEFAULT_PATH = "axlebox-fleet.db"

Row = sa.Row[*tuple[Any, ...]]

_WRITE_LOCK = int.from_bytes(b"axlebox")
_LARGEST_ID = 2**31 - 1
_LOCK_WAIT_S = 600
_URL_FORMS = "Give a file, sqlite:///FILE or postgresql://USER:PASSWORD@HOST/NAME"


class DatabaseError(AxleboxError):
    """The database failed, so that carrying on with the next file would be no use."""


class NotFoundError(InputError):
    """The database holds no such vehicle, wheel, recording or turning."""


class Database:
    """One writer at a time, so that an entry always sees the whole history. Readers see snapshots."""

    def __init__(self, db: str | Path | None, *, create: bool) -> None:
        url = _parse_url(DEFAULT_PATH if db is None else str(db))
        self._is_sqlite = url.drivername == "sqlite"
        self._engine = self._open_sqlite(url, create) if self._is_sqlite else self._open_postgresql(url)
        try:
            self._migrate(create)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        with self._transaction("BEGIN", "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ") as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        lock = f"SELECT pg_advisory_xact_lock({_WRITE_LOCK})"
        with self._transaction("BEGIN IMMEDIATE", lock) as connection:
            yield connection

    @contextmanager
    def _transaction(self, on_sqlite: str, on_postgresql: str) -> Iterator[sa.Connection]:
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql(on_sqlite if self._is_sqlite else on_postgresql)
                yield connection
        except sa.exc.DBAPIError as error:
            cause = str(error.orig).partition("\n")[0]
            raise DatabaseError(
                f"The fleet database {self.name} cannot be used: {cause}. Check --db and try again."
            ) from None

    def _open_sqlite(self, url: sa.URL, create: bool) -> sa.Engine:
        path = Path(str(url.database)).expanduser().resolve()
        self.name, self.identity = str(url.database), str(path)
        if not create and not path.exists():
            raise self._missing()
        path.parent.mkdir(parents=True, exist_ok=True)
        options = {"timeout": _LOCK_WAIT_S, "isolation_level": None}
        engine = sa.create_engine(url.set(database=str(path)), connect_args=options)
        sa.event.listen(engine, "connect", _enforce_foreign_keys)
        return engine

    def _open_postgresql(self, url: sa.URL) -> sa.Engine:
        import_extra("psycopg", extra="postgres", purpose="A PostgreSQL database")
        public = {key: value for key, value in url.query.items() if "password" not in key.lower()}
        shown = url.set(drivername="postgresql", query=public)
        self.name = self.identity = shown.render_as_string(hide_password=True)
        return sa.create_engine(url.set(query={"connect_timeout": "10", **url.query}), pool_pre_ping=True)

    def _missing(self) -> InputError:
        return InputError(f"{self.name} holds no fleet. Start one with `axlebox fleet add`, or check --db.")

    def _migrate(self, create: bool) -> None:
        with self.reading() as connection:
            found = None
            if sa.inspect(connection).has_table(VERSION_TABLE):
                found = connection.scalar(sa.text(f"SELECT version_num FROM {VERSION_TABLE}"))
        if found == REVISION:
            return
        if found is None and not create:
            raise self._missing()
        if found is not None and found > REVISION:
            raise InputError(f"{self.name} has format {found}, from a newer Axlebox. Upgrade Axlebox.")

        from alembic import command, config

        alembic = config.Config()
        alembic.set_main_option("script_location", "axlebox.fleet.storage:migrations")
        with self.writing() as connection:
            alembic.attributes["connection"] = connection
            command.upgrade(alembic, "head")


def require_row(connection: sa.Connection, table: sa.Table, number: int, noun: str) -> Row:
    if 0 < number <= _LARGEST_ID and (
        row := connection.execute(table.select().where(table.c.id == number)).first()
    ):
        return row
    raise NotFoundError(f"There is no {noun} {number}. `axlebox fleet show VEHICLE` lists them.")


def upsert(connection: sa.Connection, table: sa.Table, key: str, values: dict[str, Any]) -> None:
    """Safe in two steps, because the database has one writer at a time."""
    (column,) = table.primary_key
    if not connection.execute(table.update().where(column == key).values(values)).rowcount:
        connection.execute(table.insert().values({column.name: key, **values}))


def _parse_url(text: str) -> sa.URL:
    """No message quotes the text, since a password may be anywhere in one that is malformed."""
    malformed = InputError(f"--db is not understood. {_URL_FORMS}, with @ in a password written as %40.")
    if "://" not in text:
        if "password=" in text.lower() or text.lower().startswith(("postgres:", "postgresql:")):
            raise malformed
        url = sa.URL.create("sqlite", database=text)
    else:
        try:
            url = sa.make_url(text)
        except (sa.exc.ArgumentError, ValueError):
            raise malformed from None
    backend = url.drivername.partition("+")[0].lower()
    if backend == "sqlite" and url.database not in (None, "", ":memory:"):
        return sa.URL.create("sqlite", database=url.database)
    if backend in ("postgres", "postgresql") and "@" not in f"{url.host}{url.database}":
        return url.set(drivername="postgresql+psycopg")
    raise malformed


def _enforce_foreign_keys(connection: sqlite3.Connection, _: object) -> None:
    connection.execute("PRAGMA foreign_keys = ON")
