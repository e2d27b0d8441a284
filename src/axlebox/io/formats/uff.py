"""Universal file format, data sets 58 and 58b, through pyuff."""

from typing import Any

from axlebox.errors import InputError, import_extra
from axlebox.io import limits
from axlebox.io.cells import parse_clock
from axlebox.io.contents import Column, Contents, Table
from axlebox.io.facts import rate_from_step
from axlebox.io.units import size_of

_TIME_RESPONSE = 1
_FUNCTIONS = {
    2: "power spectrum",
    3: "cross spectrum",
    4: "frequency response",
    6: "coherence",
    9: "power spectral density",
    12: "spectrum",
}
_DELIMITER = b"-1"


def load(contents: Contents) -> None:
    pyuff = import_extra("pyuff", extra="formats", purpose="Reading UFF")
    size = contents.path.stat().st_size
    limits.check_memory(4 * size, "Export the run in parts, and add --join.")
    with contents.path.open("rb") as binary:
        binary.seek(max(0, size - 256))
        if not binary.read().rstrip(b" \r\n\x00\x1a").endswith(_DELIMITER):
            # pyuff would pass over the unfinished record, and a wheel would go missing.
            raise InputError("It is cut off inside its last record. Copy or export it again.")
    file = pyuff.UFF(str(contents.path))
    records = []
    for n, kind in enumerate(file.get_set_types()):
        if kind != 58:
            contents.others.append(f"data set {kind}")
        elif _is_time_record(record := file.read_sets(n)):
            records.append(record)
        else:
            contents.others.append(
                f"a {_FUNCTIONS.get(record['func_type'], 'function')} called {record['id1']!r}"
            )
    for record, name in zip(records, _names(records), strict=True):
        declared, values = (
            record["num_pts"],
            record["data"][: record["num_pts"]],
        )  # The last line may be padded.
        if len(values) < declared:
            contents.note(f"{name} declares {declared} samples but holds {len(values)}.")
        unit = record["ordinate_axis_units_lab"].replace("\ufffd", "²")  # pyuff decodes as UTF-8 only.
        column = Column(name, values, None if unit == "NONE" else unit)
        seconds = size_of(record["abscissa_axis_units_lab"], "time") or 1.0
        if record["abscissa_spacing"]:
            table = Table(
                [column], rate_from_step(record["abscissa_inc"] * seconds), record["abscissa_min"] * seconds
            )
        else:
            table = Table([Column("time", record["x"][:declared] * seconds, "s", is_time=True), column])
        contents.tables.append(table)
        contents.start = contents.start or parse_clock(record["id3"])


def _is_time_record(record: dict[str, Any]) -> bool:
    general = record["func_type"] == 0 and size_of(record["abscissa_axis_units_lab"], "time") is not None
    return (record["func_type"] == _TIME_RESPONSE or general) and record["data"].dtype.kind == "f"


def _names(records: list[dict[str, Any]]) -> list[str]:
    """The first field that tells all the records apart."""
    for field in ("rsp_ent_name", "id1", "ordinate_axis_lab"):
        names = [record[field] for record in records]
        if len(set(names) - {"", "NONE"}) == len(records):
            return names
    return [f"record{n + 1}" for n in range(len(records))]
