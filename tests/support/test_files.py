import tracemalloc

import pytest

from recognizer.support.errors import InputError
from recognizer.support.files import MEGABYTE, read_bytes


def test_a_small_file_takes_no_buffer_of_the_limits_size(tmp_path):
    (tmp_path / "small").write_bytes(b"yes")
    tracemalloc.start()
    content = read_bytes(tmp_path / "small")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert content == b"yes" and peak < 4 * MEGABYTE


def test_a_source_without_an_end_is_refused():
    with pytest.raises(InputError, match="limit of 2 MB"):
        read_bytes("/dev/zero", 2 * MEGABYTE)
