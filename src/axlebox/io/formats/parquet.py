"""Parquet, through Polars."""

from collections.abc import Iterator

import polars as pl

from axlebox.io.contents import Column, Contents, StreamedFrames, Table

_BLOCK_VALUES = 1 << 22


def load(contents: Contents) -> None:
    path = contents.path.resolve()  # An absolute path is never taken for a URL.
    scan = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    with path.open("rb") as file:
        contents.facts = pl.read_parquet_metadata(file)
    numbers, clocks = {}, {}
    for n, (name, kind) in enumerate(scan.collect_schema().items()):
        if kind.is_float() or kind.is_integer():
            numbers[name] = pl.nth(n)
        elif kind == pl.Boolean or kind.is_decimal():
            numbers[name] = pl.nth(n).cast(pl.Float64)
        elif kind in (pl.Datetime, pl.Duration, pl.Time):
            per_second = {"ms": 1e3, "us": 1e6, "ns": 1e9}[getattr(kind, "time_unit", "ns")]
            clocks[name] = pl.nth(n).cast(pl.Int64) / per_second
        else:
            contents.others.append(f"{name} ({kind})")
    if not numbers:
        return
    n_rows = scan.select(pl.len()).collect().item()
    step = max(1, _BLOCK_VALUES // len(numbers))

    def blocks() -> Iterator[pl.DataFrame]:
        for first in range(0, n_rows, step):
            yield scan.slice(first, step).select(*clocks.values(), *numbers.values()).collect()

    frames = StreamedFrames(blocks, keep_all=contents.whole, n_rows=n_rows)
    contents.resources.callback(frames.close)
    columns = [Column(name, frames.values(name), "s", is_time=True) for name in clocks]
    contents.tables.append(Table(columns + [Column(name, frames.values(name)) for name in numbers]))
