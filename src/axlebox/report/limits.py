"""The limits that a page's verdicts rest on."""

from axlebox.report.blocks import Table
from axlebox.vehicle import Limits


def limits_table(limits: Limits, title: str = "") -> Table:
    quantities = (
        ("Run-out, peak to peak", limits.runout_mm, "mm"),
        (f"Level of each order from {limits.lowest_order} up", limits.order_level_db, "dB"),
        ("Length of a flat", limits.flat_length_mm, "mm"),
        ("Diameter difference on an axle", limits.diameter_difference_mm, "mm"),
    )
    rows = [
        (name, f"{limit.watch:g} {unit}", f"{limit.action:g} {unit}", limit.source)
        for name, limit, unit in quantities
    ]
    caption = (
        "Any flat is at least watch. Levels are RMS re 1 µm: a wave of amplitude 0.1 mm is 37 dB. "
        "The limits are yours to set, in the vehicle file."
    )
    return Table(("Quantity", "Watch", "Action", "Source"), rows, title, caption, numeric=("Watch", "Action"))
