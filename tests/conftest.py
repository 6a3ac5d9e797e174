"""Fixtures for every suite. Being here also puts this folder, and so `support`, on the import path."""

import pytest

pytest.register_assert_rewrite("support")


@pytest.fixture
def trace(tmp_path):
    """An empty Kineto trace, which is written out whenever it is used as a path."""
    from support.kineto import Trace

    return Trace(tmp_path / "trace.json")


def pytest_collection_modifyitems(items):
    """libxlsxwriter is optional. Tests that name the format are skipped here, and `run()` skips the others."""
    from support.cli import BINARY, WITHOUT_XLSX

    if BINARY.exists() and WITHOUT_XLSX.encode() in BINARY.read_bytes():
        for item in items:
            if "xlsx" in item.nodeid or "workbook" in item.nodeid:
                item.add_marker(pytest.mark.skip(WITHOUT_XLSX))
