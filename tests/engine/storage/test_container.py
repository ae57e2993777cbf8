"""Damaged, oversized and newer study files."""

import io
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.core.errors import InputError
from engine.storage import container
from engine.storage.study_file import FORMAT_VERSION, decode_study, encode_study, read_study_bytes
from tests.engine.storage.studies import (
    FORMAT_1_PATHS,
    decode_fixture,
    read_manifest,
    read_members,
    replace_manifest,
    write_members,
)


@pytest.fixture(scope="module")
def current_content():
    return encode_study(decode_fixture("two_runs"))


@pytest.fixture(scope="module", params=["format_1", "current_format"])
def content(request, current_content):
    is_format_1 = request.param == "format_1"
    return FORMAT_1_PATHS["two_runs"].read_bytes() if is_format_1 else current_content


def assert_refused(content, code):
    with pytest.raises(InputError, match=r"“old\.permanencia”") as raised:
        decode_study(content, "old.permanencia")
    assert raised.value.finding.code == code


def replace_arrays(content, array_content):
    members = read_members(content)
    return write_members(members | {name: array_content for name in members if ".npy" in name})


@settings(max_examples=60)
@given(
    # The second range is the zip's central directory, which no checksum covers.
    position=st.floats(0, 1, exclude_max=True) | st.floats(0.92, 1, exclude_max=True),
    is_truncated=st.booleans(),
)
def test_damage_is_refused_or_harmless(content, current_content, position, is_truncated):
    damaged, index = bytearray(content), int(position * len(content))
    if is_truncated:
        del damaged[index:]
    else:
        damaged[index] ^= 0x55
    try:
        outcome = encode_study(decode_study(bytes(damaged), "damaged"))
    except InputError as error:
        outcome = error.finding.code
    assert outcome in (current_content, "damaged_study", "file_too_large")


def test_newer_format_is_refused_as_newer(content):
    assert_refused(replace_manifest(content, {"format": FORMAT_VERSION + 1}), "newer_study")


@pytest.mark.parametrize(
    "manifest", [[], {}, {"format": 0}, {"format": "2"}, {"format": 1}, {"format": 2}]
)
def test_malformed_manifest_is_refused(manifest):
    assert_refused(replace_manifest(write_members({}), manifest), "damaged_study")


@pytest.mark.parametrize("array", [np.array([{}], dtype=object), np.array(["text"])], ids=str)
def test_pickled_or_non_numeric_array_is_refused(content, array):
    stream = io.BytesIO()
    np.save(stream, array)
    assert_refused(replace_arrays(content, stream.getvalue()), "damaged_study")


def test_array_header_with_false_shape_is_damage_and_not_out_of_memory(content):
    stream = io.BytesIO()
    header = {"descr": "<f8", "fortran_order": False, "shape": (2**50,)}
    np.lib.format.write_array_header_1_0(stream, header)
    assert_refused(replace_arrays(content, stream.getvalue()), "damaged_study")


def test_missing_part_is_refused(content):
    members = read_members(content)
    members.popitem()
    assert_refused(write_members(members), "damaged_study")


def test_unsupported_compression_is_refused(content):
    assert_refused(write_members(read_members(content), zipfile.ZIP_BZIP2), "damaged_study")


def test_predictions_that_do_not_match_the_splits_are_refused(current_content):
    manifest = read_manifest(current_content)
    result = next(iter(manifest["runs"][0]["benchmark"]["results"].values()))[0]
    result["probabilities"] = result["inner_probabilities"]
    assert_refused(replace_manifest(current_content, manifest), "damaged_study")


def test_archive_that_declares_over_8_gb_is_refused():
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("study.json", "{}")
        archive.getinfo("study.json").file_size = 8 * 2**30 + 1
    assert_refused(stream.getvalue(), "file_too_large")


def test_memory_error_propagates(content, monkeypatch):
    def raise_memory_error(*args, **kwargs):
        raise MemoryError

    monkeypatch.setattr(np.lib.format, "read_array", raise_memory_error)
    with pytest.raises(MemoryError):
        decode_study(content, "large.permanencia")


def test_read_study_bytes_refuses_a_file_over_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(container, "MAX_UNPACKED_BYTES", 4)
    path = tmp_path / "study.permanencia"
    path.write_bytes(b"1234")
    assert read_study_bytes(path) == b"1234"
    path.write_bytes(b"12345")
    with pytest.raises(InputError) as raised:
        read_study_bytes(path)
    assert raised.value.finding.code == "file_too_large"


@pytest.mark.parametrize("name", ["absent.permanencia", "."])
def test_read_study_bytes_reports_an_unreadable_path(name, tmp_path):
    with pytest.raises(InputError) as raised:
        read_study_bytes(tmp_path / name)
    assert raised.value.finding.code == "file_unreadable"
