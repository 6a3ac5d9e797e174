"""Fixtures for every suite. Being here also puts this folder, and so `support`, on the import path."""

import pytest

pytest.register_assert_rewrite("support")


@pytest.fixture
def trace(tmp_path):
    """An empty Kineto trace, which is written out whenever it is used as a path."""
    from support.kineto import Trace

    return Trace(tmp_path / "trace.json")
