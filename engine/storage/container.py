"""A zip of one JSON manifest and its parts: `.npy` arrays and JSON documents, never pickles."""

import hashlib
import io
import json
import math
import struct
import zipfile
import zlib
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.lib import format as npy_format
from numpy.typing import NDArray

from engine.storage.schema.base import ArrayPart, JsonPart, StoredRecord

MANIFEST_NAME = "study.json"
MAX_UNPACKED_BYTES = 8 * 2**30
# What reading a damaged archive, manifest or array can raise. MemoryError is not damage.
DAMAGE_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    struct.error,
    TokenError,
    EOFError,
    LookupError,
    TypeError,
    ValueError,
    OverflowError,
    AttributeError,
    RuntimeError,
)
_COMPRESSION_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_COMPRESSION_LEVEL = 1
# Fixed, so that the same content gives the same bytes at any time and on any system.
_TIMESTAMP = (2020, 1, 1, 0, 0, 0)
_UNIX_SYSTEM_ID = 3


class ContainerTooLargeError(ValueError):
    """The members unpack to more than `MAX_UNPACKED_BYTES`."""


class ContainerWriter:
    """Collects parts. Each is named by the digest of its content, so duplicates are stored once."""

    def __init__(self) -> None:
        self._parts: dict[str, bytes] = {}

    def add_array(self, array: NDArray[Any]) -> ArrayPart:
        stream = io.BytesIO()
        np.save(stream, array, allow_pickle=False)
        return self._add_part(stream.getvalue(), "npy")

    def add_json(self, content: bytes) -> JsonPart:
        return self._add_part(content, "json")

    def build_archive(self, manifest: StoredRecord) -> bytes:
        """Return the zip of `manifest` and every part added so far."""
        members = {MANIFEST_NAME: manifest.model_dump_json().encode(), **self._parts}
        stream = io.BytesIO()
        with zipfile.ZipFile(stream, "w") as archive:
            for name, content in members.items():
                member = zipfile.ZipInfo(name, _TIMESTAMP)
                member.create_system = _UNIX_SYSTEM_ID
                archive.writestr(member, content, zipfile.ZIP_DEFLATED, _COMPRESSION_LEVEL)
        return stream.getvalue()

    def _add_part(self, content: bytes, extension: str) -> str:
        name = f"parts/{hashlib.sha256(content).hexdigest()[:32]}.{extension}"
        self._parts.setdefault(name, content)
        return name


class ContainerReader:
    """Reads a container from memory. Any method raises one of `DAMAGE_ERRORS` if it is damaged."""

    def __init__(self, content: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(content))
        self._arrays: dict[str, NDArray[Any]] = {}
        members = self._archive.infolist()
        if sum(member.file_size for member in members) > MAX_UNPACKED_BYTES:
            raise ContainerTooLargeError(f"members exceed {MAX_UNPACKED_BYTES} bytes")
        if any(member.compress_type not in _COMPRESSION_METHODS for member in members):
            raise zipfile.BadZipFile("unsupported compression method")

    def read_manifest(self) -> Any:
        """Return the manifest as parsed JSON, not yet validated."""
        return json.loads(self._archive.read(MANIFEST_NAME))

    def read_array(self, name: ArrayPart) -> NDArray[Any]:
        """Return the array. Every call with the same `name` returns the same object."""
        if name not in self._arrays:
            self._arrays[name] = _parse_array(self._archive.read(name))
        return self._arrays[name]

    def read_json(self, name: JsonPart) -> bytes:
        return self._archive.read(name)


def _parse_array(content: bytes) -> NDArray[Any]:
    stream = io.BytesIO(content)
    if (version := npy_format.read_magic(stream)) != (1, 0):
        raise ValueError(f"unsupported .npy version {version}")
    # NumPy allocates the declared shape before reading, so a false one would be a MemoryError.
    shape, _is_fortran_order, dtype = npy_format.read_array_header_1_0(stream)
    if math.prod(shape) * dtype.itemsize != len(content) - stream.tell():
        raise ValueError(f"array data does not match shape {shape} and dtype {dtype}")
    stream.seek(0)
    return npy_format.read_array(stream, allow_pickle=False)
