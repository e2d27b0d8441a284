"""LabVIEW measurement files, through lvm_read. Its `read` loads and writes pickles, so it is given text."""

import numpy as np

from axlebox.errors import InputError, import_extra
from axlebox.io import limits
from axlebox.io.cells import parse_clock
from axlebox.io.contents import Column, Contents, Table
from axlebox.io.facts import rate_from_step
from axlebox.io.text import read_text

_TIME = "X_Value"
_PRINTED_STEP_ERROR_S = 5e-7


def load(contents: Contents) -> None:
    lvm_read = import_extra("lvm_read", extra="formats", purpose="Reading LVM")
    text = read_text(contents.path, limit_bytes=limits.MEMORY_BYTES // 8)
    whole_lines, _, rest = text.rpartition("\n")
    if (
        rest.strip()
        and len(rest.lstrip("-")) < len(whole_lines.rpartition("\n")[2].strip()) - rest.count("\t") - 1
    ):
        contents.note("The last row is cut off, and was left out.")
        text = whole_lines + "\n"
    file = lvm_read.read_str(text)
    segments = [file[n] for n in range(file["Segments"]) if len(file[n].get("data", ()))]
    if not segments:
        return
    header = segments[0]
    names = header["Channel names"]
    if any(segment["Channel names"] != names for segment in segments):
        raise InputError("Its segments hold different channels. Save each as a file of its own.")
    width = min(segment["data"].shape[1] for segment in segments)
    data = np.concatenate([segment["data"][:, :width] for segment in segments])
    # The header's lists begin at the file's second column.
    shift = int(names[0] == _TIME)

    def stated(key: str, column: int) -> str:
        return str([*header.get(key, []), *[""] * width][column - shift])

    contents.start = parse_clock(f"{stated('Date', shift)} {stated('Time', shift)}")
    table = Table([])
    for n, name in enumerate(names[:width]):
        if name == _TIME:
            contents.tables.append(table := Table([Column(name, data[:, n], "s", is_time=True)]))
        elif name != "Comment" and np.isfinite(data[:, n]).any():
            if stated("X_Dimension", n).lower() not in ("", "time"):
                contents.others.append(f"{name} (over {stated('X_Dimension', n)})")
                continue
            column = Column(name, data[:, n], stated("Y_Unit_Label", n))
            if shift and stated("Delta_X", n) == stated("Delta_X", n - len(table.columns) + 1):
                table.columns.append(column)
            else:
                rate_hz = rate_from_step(float(stated("Delta_X", n) or 0), error_s=_PRINTED_STEP_ERROR_S)
                contents.tables.append(Table([column], rate_hz))
