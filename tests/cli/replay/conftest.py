import pytest

from support.program import MS, Do, hand_over, write_traces


@pytest.fixture
def towers(tmp_path):
    """A stem of 2 ms, then a tower of 10 ms beside one of 7 ms, then a head of 3 ms. The file names no wait."""
    step = [
        Do("kernel", "stem", 2 * MS),
        *hand_over(7, 8, 1),
        Do("kernel", "text", 7 * MS, 8),
        Do("kernel", "image", 10 * MS),
        *hand_over(8, 7, 2),
        Do("kernel", "head", 3 * MS),
        Do("sync_stream"),
    ]
    return write_traces(tmp_path / "towers", [step], 3, states_waits=False)
