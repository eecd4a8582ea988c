import numpy as np
import pytest

from recognizer.dtw import read_series
from recognizer.dtw.reading import read_columns
from recognizer.support.errors import InputError


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "series.csv").write_bytes(text.encode())
        return tmp_path / "series.csv"

    return save


@pytest.mark.parametrize(
    "text",
    [
        "1.5,2\n-3,4e1\n",
        "\ufeffx,y\r\n1.5,2\r\n\r\n-3,40\r\n,\r\n",
        "x;y\n1,5;2\n-3;40\n",
        "Song 12, recorded 2024\n\nx\ty\n1.5\t2\n\u22123\t40",
        "# saved by numpy\n 1.5   2\n-3  40\n",
        '"x","y"\n"1,5","2"\n"-3","40"\n',
        "Time (s),x,y,bird\ns,Hz,dB,name\n0.0,1.5,2,wren\n0.1,-3,40,wren\n",
        ",0,1\n0,1.5,2\n1,-3,40\n",
        "date,x,y\n2024-01-01,1.5,2\n2024-01-02,-3,40\n",
    ],
)
def test_tables_as_people_save_them(saved, text):
    assert read_series(saved(text)).tolist() == [[1.5, 2], [-3, 40]]


def test_one_row_is_a_series(saved):
    assert read_series(saved("1, 2, 3\n")).tolist() == [[1], [2], [3]]


def test_columns_by_name_or_position(saved):
    path = saved("time,Pitch,level\n0,5,7\n1,6,8\n")
    assert read_series(path, ["pitch", "1"]).tolist() == [[5, 0], [6, 1]]
    assert read_columns(path).ignored == ("time",)
    assert read_columns(path).ordered_like(["level", "pitch"]).values.tolist() == [[7, 5], [8, 6]]
    with pytest.raises(InputError, match="no column 'pich'"):
        read_series(path, ["pich"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("pitch\n", "empty"),
        ("1\nNaN\n3\n", ":2: column 1 holds 'NaN'"),
        ("pitch\nn/a\n3\n4\n", ":2: column 1 holds 'n/a'"),
        ("#DIV/0!\n3\n4\n", ":1: column 1"),
        ('1\n""\n3\n', ":2: column 1 holds nothing"),
        ("1,2\n3\n5,6\n", ":2: column 2 holds nothing"),
        ('x,y\n"1,234",2\n', "decimals or thousands"),
        ("pitch\n1,5\n2,25\n", "decimal commas"),
    ],
)
def test_doubtful_tables_are_refused_with_the_line(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_series(saved(text))


def test_npy_is_read_but_never_unpickled(tmp_path):
    np.save(tmp_path / "a.npy", np.arange(3))
    assert read_series(tmp_path / "a.npy").tolist() == [[0], [1], [2]]
    np.save(tmp_path / "b.npy", np.array([{}]))
    with pytest.raises(InputError, match="not a .npy file of numbers"):
        read_series(tmp_path / "b.npy")
