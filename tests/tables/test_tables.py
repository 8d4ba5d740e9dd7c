import csv
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from facevet.core.errors import DataError
from facevet.evaluation import find_columns
from facevet.tables import read_table, write_table

REQUIRED = ("path", "label", "score")


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("tables") / "table.csv"


def read(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    table = read_table(path, REQUIRED)
    return [(row["path"], table.label(row), table.number(row, "score")) for row in table]


@pytest.mark.parametrize(
    "content",
    [
        "path,label,score\na.jpg,bona_fide,0.25\nb.jpg,attack,1",
        "\ufeffpath;label;score\r\na.jpg;Live;0,25\r\nb.jpg;SPOOF;1,0\r\n",
        "PATH\tLabel\tScore\ra.jpg\tBona Fide\t.25\rb.jpg\tfake\t1E0\r",
        "sep=|\nfile|label|score\na.jpg|real|2,5e-1\nb.jpg|attack|+1\n",
        'Scores, May; "final" run\n\npath,label,score\n,,\na.jpg,real,"0,25"\n\nb.jpg,fake,1\n,,\n',
        '"Best" scores\npath,label,score\na.jpg,real,0.25\nb.jpg,fake,1\n',
        ',path , label,score,,\n0, "a.jpg" , real ,0.25,,\n1,b.jpg,fake, 1 ,,\n',
        "path,label,score\na.jpg,real,0.25\npath,label,score\nb.jpg,fake,1\n",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(path, content):
    assert read(path, content) == [("a.jpg", "bona_fide", 0.25), ("b.jpg", "attack", 1.0)]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("b.jpg,1,0.5", "ambiguous.*bona_fide or attack"),
        ("b.jpg,TRUE,0.5", "ambiguous"),
        ("b.jpg,perhaps,0.5", "'perhaps' is unknown"),
        ("b.jpg,,0.5", "label is empty"),
        ("b.jpg,real,high", "'high' is not a number"),
        ("b.jpg,real,nan", "not a number"),
        ("b.jpg,real,1e999", "not a number"),
        ("b.jpg,real,1_0", "not a number"),
        ('b.jpg,real,"1,234.5"', "not a number"),
        ("b.jpg,real,0,5", "4 cells"),
        ('"b.jpg,real,0.5\nc.jpg,real,0.5', "quote"),
    ],
)
def test_a_bad_cell_is_named_with_its_row(path, row, message):
    with pytest.raises(DataError, match=f"row 5: .*{message}"):
        read(path, f"Title\npath,label,score\na.jpg,real,0\n\n{row}\n")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no column 'path'"),
        ("path;label\na;real\n", "no column 'score'"),
        ("path,label,score,Score\n", "two columns are named 'score'"),
        ("path,label,score\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_header_gives_the_remedy(path, content, message):
    with pytest.raises(DataError, match=message):
        read(path, content)


def test_own_columns_keep_their_spelling_and_are_found_in_any_case(path):
    path.write_text("Path,Label,Score,Spoof Type,Web Cam\n")
    table = read_table(path, REQUIRED)
    assert table.columns == (*REQUIRED, "attack_type", "Web Cam")
    assert find_columns(["web-cam", "spoof type"], table.columns) == ["Web Cam", "attack_type"]
    with pytest.raises(DataError, match="no such column"):
        find_columns(["lens"], table.columns)


def test_formulas_stay_text_and_numbers_stay_numbers(path):
    cells = ["=1+1", "@A1", "+A1", "-2+3", "\t=A1", "a;=A1", -0.5, None, float("nan")]
    write_table(path, ["=head", "n"], [{"=head": cell, "n": 1} for cell in cells])
    with path.open(newline="") as file:
        written = [row[0] for row in csv.reader(file)]
    escaped = ["'=head", "'=1+1", "'@A1", "'+A1", "'-2+3", "'\t'=A1", "a;'=A1"]
    assert written == [*escaped, "-0.5", "", ""]


@given(st.lists(st.text("'\"=-+@ \t\r\n,;|1aé"), min_size=10))
def test_any_text_reads_back_unchanged(path, texts):
    write_table(path, ["path", "label"], [{"path": text, "label": "x"} for text in texts])
    assert [row["path"] for row in read_table(path, ["path", "label"])] == texts


@given(st.binary(max_size=60) | st.text('ab,;"\n\r\x00.1 real').map(str.encode))
def test_any_bytes_are_read_or_refused(path, tail):
    with suppress(DataError):
        assert read(path, b"path,label,score\na,real,1\n" + tail)[0] == ("a", "bona_fide", 1)
