"""HDF5, and MATLAB v7.3 within it, through h5py. Links to other files are not followed."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from axlebox.errors import InputError, import_extra
from axlebox.io import limits
from axlebox.io.contents import Contents
from axlebox.io.formats.variables import Variable, add_variables, as_texts

_MATLAB_INNARDS = {"MATLAB_sparse", "MATLAB_object_decode", "MATLAB_empty"}


def load(contents: Contents) -> None:
    h5py = import_extra("h5py", extra="formats", purpose="Reading HDF5 and MATLAB v7.3")
    file = contents.resources.enter_context(h5py.File(contents.path, "r"))
    nodes = {"": file}

    def visit(path: str, node: Any) -> None:
        if path.startswith("#") or _MATLAB_INNARDS & {*node.attrs, *node.parent.attrs}:
            return
        limits.check_nesting(path.count("/"))
        if len(nodes) > limits.COLUMNS:
            raise InputError(f"It has more than the limit of {limits.COLUMNS} variables. Export fewer.")
        nodes[path] = node

    def variables() -> Iterator[Variable]:
        for path, node in nodes.items():
            attributes = {key: "\n".join(as_texts(value)) for key, value in node.attrs.items()}
            if isinstance(node, h5py.Group):
                for key, text in attributes.items():
                    yield Variable(path, key, np.array(text.split("\n")))
            elif isinstance(node, h5py.Dataset) and node.size and _is_inside(node):
                limits.check_expansion(contents.path.stat().st_size, node.size)
                group, _, name = path.rpartition("/")
                yield Variable(group, name, _decoded(node, attributes.get("MATLAB_class")), attributes)

    file.visititems(visit)
    add_variables(contents, variables())


def _is_inside(dataset: Any) -> bool:
    return not (dataset.external or dataset.is_virtual)


def _decoded(dataset: Any, matlab_class: str | None) -> Any:
    """Text as an array of strings. Numbers stay on disk."""
    if dataset.size > limits.COLUMNS:
        return dataset
    if matlab_class == "char":
        return np.array(["".join(map(chr, codes)) for codes in np.atleast_2d(dataset[()]).T])
    if matlab_class == "cell" and dataset.dtype == object:
        cells = [dataset.file[reference] for reference in np.ravel(dataset[()])]
        if all(cell.attrs.get("MATLAB_class") in (b"char", "char") and _is_inside(cell) for cell in cells):
            return np.array([as_texts(_decoded(cell, "char"))[0] for cell in cells])
    if (dataset.dtype.metadata or {}).get("vlen") in (str, bytes):
        return np.array(as_texts(dataset[()]))
    return dataset
