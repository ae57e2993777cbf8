"""Fixtures for the table tests."""

import pytest

from tests.engine.tables.table_helpers import SourceFileFactory


@pytest.fixture
def file_factory(tmp_path):
    return SourceFileFactory(tmp_path)
