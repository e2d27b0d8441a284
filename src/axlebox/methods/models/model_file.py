"""The model file: arrays and one JSON description in a safetensors file, under a checksum."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

from axlebox import io
from axlebox.errors import InputError

FORMAT_VERSION = 1
LARGEST_FILE = 2**30

_DTYPES = {"F32", "F64", "I32", "I64"}


def write_model_file(
    path: str | Path, *, kind: str, description: str, arrays: Mapping[str, np.ndarray]
) -> None:
    """Write atomically. `kind` says what can load the file, and `description` is its JSON."""
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    metadata = {"kind": kind, "format_version": str(FORMAT_VERSION), "description": description}
    with io.atomic_path(path) as scratch:
        scratch.write_bytes(
            safetensors.numpy.save(arrays, {**metadata, "sha256": _checksum(metadata, arrays)})
        )


def read_model_file(path: str | Path, *, kind: str) -> tuple[str, dict[str, np.ndarray]]:
    """The description and arrays of a whole file of this kind. Nothing in the file is run."""
    metadata, arrays = _read(path)
    if metadata["kind"] != kind:
        raise InputError(f"{path} is a {metadata['kind']} model, and a {kind} model is needed here.")
    return metadata["description"], arrays


def model_kind(path: str | Path) -> str:
    return _read(path)[0]["kind"]


def damaged_model(path: str | Path, cause: object) -> InputError:
    return InputError(f"{path} is damaged or is not an Axlebox model: {cause}. Copy or train it again.")


def _read(path: str | Path) -> tuple[dict[str, str], dict[str, np.ndarray]]:
    if not Path(path).is_file():
        raise InputError(f"There is no model file {path}. Check the path, or make one with `axlebox train`.")
    if Path(path).stat().st_size > LARGEST_FILE:
        raise damaged_model(path, f"it is larger than any model ({LARGEST_FILE >> 30} GiB)")
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            metadata, names = dict(file.metadata() or {}), file.keys()
            arrays = {
                name: file.get_tensor(name) for name in names if file.get_slice(name).get_dtype() in _DTYPES
            }
    except (safetensors.SafetensorError, ValueError) as error:
        raise damaged_model(path, "it does not read as safetensors") from error
    version = metadata.get("format_version", "")
    if not version.isdecimal() or len(version) > 6:
        raise damaged_model(path, "it has no format version")
    if int(version) > FORMAT_VERSION:
        raise InputError(f"{path} has model format {version}, newer than this release's. Upgrade Axlebox.")
    if metadata.pop("sha256", None) != _checksum(metadata, arrays) or {"kind", "description"} - set(metadata):
        raise damaged_model(path, "its checksum does not match")
    return metadata, arrays


def _checksum(metadata: Mapping[str, str], arrays: Mapping[str, np.ndarray]) -> str:
    layout = {name: (array.dtype.name, array.shape) for name, array in arrays.items()}
    digest = hashlib.sha256(json.dumps([metadata, layout], sort_keys=True).encode())
    for name in sorted(arrays):
        digest.update(arrays[name].tobytes())
    return digest.hexdigest()
