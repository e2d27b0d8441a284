"""Manifests: lists of recordings with their labels and groups."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from axlebox.errors import InputError
from axlebox.io.file_errors import blaming
from axlebox.io.side_files.tables import read_table
from axlebox.io.text import listed_path


class ManifestRow(NamedTuple):
    """One recording. `group` is the vehicle or run that an evaluation holds out whole."""

    file: Path
    label: str
    group: str | None


def read_manifest(path: str | Path, label: str = "label", group: str = "group") -> list[ManifestRow]:
    """Read a table of recordings. Their names are in the column ``file``, and count from its folder.

    Parameters
    ----------
    label, group
        The headings of those columns. Only a group of the default name may be missing.

    Examples
    --------
    >>> folder = getfixture("tmp_path")
    >>> (folder / "a.csv").touch()
    >>> _ = (folder / "runs.csv").write_text("File;Label\\na.csv;flat\\n", encoding="utf-8")
    >>> [(row.file.name, row.label, row.group) for row in read_manifest(folder / "runs.csv")]
    [('a.csv', 'flat', None)]
    """
    label, group = label.strip().lower(), group.strip().lower()
    table = read_table(path, expected=["file", label] if group == "group" else ["file", label, group])
    used = [name for name in dict.fromkeys(["file", label, group]) if name in table.columns]
    with blaming(path):
        if table.is_empty():
            raise InputError("It lists no files. Add a row for each recording.")
        files = _files(table.select(used).to_dicts(), path)
    labels = _one_spelling(table[label].to_list())
    groups = _one_spelling(table[group].to_list()) if group in used else [None] * len(files)
    return list(map(ManifestRow, files, labels, groups))


def _files(entries: Sequence[Mapping[str, str]], manifest: str | Path) -> list[Path]:
    files: dict[Path, Path] = {}
    for number, cells in enumerate(entries, start=1):
        if lacking := [name for name, cell in cells.items() if cell is None]:
            entry = f"Entry {number} ({cells['file'] or 'no file'})"
            raise InputError(f"{entry} has no {lacking[0]}. Fill it in, or delete the row.")
        file = listed_path(manifest, cells["file"])
        if not file.is_file():
            raise InputError(
                f"Entry {number} names {file}, which does not exist. Files count from the manifest's folder."
            )
        if file.resolve() in files:
            raise InputError(
                f"{cells['file']} is listed twice, so it could be tested on itself. Delete one row."
            )
        files[file.resolve()] = file
    return list(files.values())


def _one_spelling(names: Sequence[str]) -> list[str]:
    """Flat and flat are one class, and U7 and u7 one vehicle. The commonest spelling stands for all."""
    commonest: dict[str, str] = {}
    for name, _ in Counter(names).most_common():
        commonest.setdefault(name.casefold(), name)
    return [commonest[name.casefold()] for name in names]
