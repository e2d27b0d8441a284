"""Withdraw each all-clear that an unassessed run has followed. The wheel's next run settles its state."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    connection = op.get_bind()
    withdraw = sa.text(
        "UPDATE wheels SET state = 'unassessed', item = :item WHERE vehicle_id = :vehicle_id AND wheel = :wheel"
    )
    for text in connection.scalars(sa.text("SELECT item FROM wheels WHERE state = 'ok'")).all():
        item = json.loads(text)
        if item["reasons"][-1].startswith("The newest run, on "):
            item |= {"state": "unassessed", "reasons": item["reasons"][1:]}
            connection.execute(
                withdraw, {"item": json.dumps(item), "vehicle_id": item["vehicle_id"], "wheel": item["wheel"]}
            )
