"""The tables. Change one only together with a new migration; a test compares the two."""

import sqlalchemy as sa

REVISION = "0002"
"""The newest migration, named here so that opening an up-to-date database need not import Alembic."""

VERSION_TABLE = "axlebox_version"

metadata = sa.MetaData()

vehicles = sa.Table(
    "vehicles",
    metadata,
    sa.Column("vehicle_id", sa.Text, primary_key=True),
    sa.Column("vehicle_type", sa.Text, nullable=False),
    sa.Column("limits", sa.Text, nullable=False),
    sa.Column("description", sa.Text, nullable=False),
)

# Limits set for a whole type, kept for the vehicles of that type that join later.
type_limits = sa.Table(
    "type_limits",
    metadata,
    sa.Column("vehicle_type", sa.Text, primary_key=True),
    sa.Column("limits", sa.Text, nullable=False),
)

settings = sa.Table(
    "settings",
    metadata,
    sa.Column("digest", sa.Text, primary_key=True),
    sa.Column("settings", sa.Text, nullable=False),
)

recordings = sa.Table(
    "recordings",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("vehicle_id", sa.Text, sa.ForeignKey("vehicles.vehicle_id"), nullable=False),
    sa.Column("sha256", sa.Text, nullable=False),
    sa.Column("file", sa.Text, nullable=False),
    sa.Column("recorded_at", sa.DateTime, nullable=False),
    sa.Column("odometer_km", sa.Double),
    sa.Column("origin", sa.Text, nullable=False),
    sa.Column("duration_s", sa.Double, nullable=False),
    sa.Column("rate_hz", sa.Double, nullable=False),
    sa.Column("notes", sa.JSON, nullable=False),
    sa.Column("settings_digest", sa.Text, sa.ForeignKey("settings.digest"), nullable=False),
    sa.UniqueConstraint("sha256", "vehicle_id", name="recordings_once"),
    sa.Index("recordings_by_date", "vehicle_id", "recorded_at"),
    sqlite_autoincrement=True,
)

# Vehicle and date repeat the recording's, so that one index finds a wheel's history. `lot` is a number
# in [0, 1) drawn from the recording's hash: a bound on it samples a long history evenly and repeatably.
# `state` and `excess_db` follow from the limits; everything else is as measured.
measurements = sa.Table(
    "measurements",
    metadata,
    sa.Column("recording_id", sa.Integer, sa.ForeignKey("recordings.id"), primary_key=True),
    sa.Column("wheel", sa.Text, primary_key=True),
    sa.Column("vehicle_id", sa.Text, nullable=False),
    sa.Column("recorded_at", sa.DateTime, nullable=False),
    sa.Column("lot", sa.Double, nullable=False),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("excess_db", sa.Double, nullable=False),
    sa.Column("details", sa.Text, nullable=False),
    sa.Column("orders", sa.LargeBinary, nullable=False),
    sa.Column("outline", sa.LargeBinary, nullable=False),
    sa.Index("measurements_by_date", "vehicle_id", "wheel", "recorded_at", "state", "lot"),
)

wheelset_measurements = sa.Table(
    "wheelset_measurements",
    metadata,
    sa.Column("recording_id", sa.Integer, sa.ForeignKey("recordings.id"), primary_key=True),
    sa.Column("axle", sa.Integer, primary_key=True),
    sa.Column("vehicle_id", sa.Text, nullable=False),
    sa.Column("recorded_at", sa.DateTime, nullable=False),
    sa.Column("difference_mm", sa.Double),
    sa.Column("details", sa.Text, nullable=False),
    sa.Index("wheelset_measurements_by_date", "vehicle_id", "axle", "recorded_at", "difference_mm"),
)

turnings = sa.Table(
    "turnings",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("vehicle_id", sa.Text, sa.ForeignKey("vehicles.vehicle_id"), nullable=False),
    sa.Column("axle", sa.Integer, nullable=False),
    sa.Column("turned_at", sa.DateTime, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("odometer_km", sa.Double),
    sa.Column("note", sa.Text, nullable=False),
    sa.UniqueConstraint("vehicle_id", "axle", "turned_at", name="turnings_once"),
    sqlite_autoincrement=True,
)

# Each wheel's work-list entry, rewritten in the transaction that changes its history. Nothing here
# depends on today's date: staleness is worked out on reading, from `assessed_at`. A run that was dated
# in the future counts there as of the day on which it was added.
wheels = sa.Table(
    "wheels",
    metadata,
    sa.Column("vehicle_id", sa.Text, sa.ForeignKey("vehicles.vehicle_id"), primary_key=True),
    sa.Column("wheel", sa.Text, primary_key=True),
    sa.Column("state", sa.Text, nullable=False),
    sa.Column("severe", sa.Boolean, nullable=False),
    sa.Column("rank", sa.Double, nullable=False),
    sa.Column("assessed_at", sa.DateTime),
    sa.Column("due_on", sa.Date),
    sa.Column("item", sa.Text, nullable=False),
)
