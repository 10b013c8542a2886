import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from station import tables
from station.errors import StationError
from station.tables import encode_table, read_table

quick = settings(derandomize=True, deadline=None, max_examples=100)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "poses.csv"

    def read(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, required=["file", "phi_y"], optional=["phi_x", "t_z"])

    return read


@pytest.mark.parametrize(
    "text",
    [
        "file,phi_y\ngrün/a.png,337.5",
        "\ufefffile;phi_y\r\ngrün\\a.png;337,5\r\n;\r\n",
        "file\tphi_y\rgrün/a.png\t337.5\r",
        'sep=;\n"Scans, May\n\nNote; Phi Y (°) ;FILE\n\nnice;-22,5°; grün/a.png \n',
        'file (name),"phi_y\n[deg]",phi_y (rad)\ngrün/a.png,337.5,5.9',
        'file, phi_y,,\n"grün/a.png", "697,5",,\nfile, phi_y,,\n',
    ],
)
def test_tables_as_people_save_them(read, text):
    [row] = read(text)
    assert row.path("file") == row.table.parent / "grün" / "a.png"
    assert row.pose_values() == {"phi_y": 337.5}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("file,angle\na,1", "no column phi_y"),
        ("file,phi_y\n", "no rows"),
        ("file,phi_y,PHI_Y\na,1,2", "line 1: has two columns named phi_y"),
        ("file,phi_y,phi_x (rad)\na,1,2", "is not in degrees"),
        ("file,phi_y (%)\na,1", "is not in degrees"),
        ("file,phi_y,t_z (px)\na,1,2", "is not in percent"),
        ("file (old),file (new),phi_y\na,b,1", "two columns named file"),
        ("file,phi_y\na," + "1" * 100_000 + "x", "not a plain number"),
        ("file,phi_y\na,22,5", "line 2: has more cells"),
        ('file,phi_y\na,1\n"b,2\nc,3', "line 3: a quote"),
        ("title\nfile,phi_y\n\na,nan", "line 4: phi_y is 'nan'"),
        ("file,phi_y\na,1e999", "not a plain number"),
        ("file,phi_y\na,1_0", "not a plain number"),
        ("file;phi_y\na;4,5\nb;1.234", "line 3: .* write 1234 or 1.2340"),
        ('file,phi_y\na,"1,234"', "thousands or decimals"),
        ("file,phi_y,phi_x\na,1,120", "phi_x is 120"),
        ("file,phi_y,t_z\na,1,0", "t_z is 0"),
        ("file,phi_y\ngrün,1".encode("cp1252"), "CSV UTF-8"),
        ("file,phi_y\na,1".encode("utf-16"), "CSV UTF-8"),
    ],
    ids=lambda value: repr(value[:40]),
)
def test_doubtful_tables_are_refused_with_the_cause(read, content, message):
    with pytest.raises(StationError, match=rf"poses\.csv.*{message}"):
        [row.pose_values() for row in read(content)]


@pytest.mark.parametrize("text", ["file,phi_y\na,5.625", "file;phi_y\na;5,625", "file;phi_y\na;5.625\nb;11.25"])
def test_three_decimals_follow_the_tables_own_mark(read, text):
    assert read(text)[0].number("phi_y") == 5.625


def test_a_size_may_be_formatted_as_a_percentage(read):
    assert read("file;phi_y;t_z\na;0;81,5 %")[0].number("t_z") == 81.5


def test_a_file_is_found_however_its_accents_are_stored(read):
    [row] = read("file,phi_y\ngrün/bla\u0308ulich.png,0")
    (folder := row.table.parent / "gru\u0308n").mkdir()
    (folder / "bläulich.png").write_text("found")
    assert row.path("file").read_text() == "found"
    shutil.rmtree(folder)


def test_the_row_limit(read, monkeypatch):
    monkeypatch.setattr(tables, "MAX_ROWS", 2)
    assert len(read("file,phi_y\n" + "a,1\n" * 2)) == 2
    with pytest.raises(StationError, match="over 2 rows"):
        read("file,phi_y\n" + "a,1\n" * 3)


def test_text_is_not_written_as_a_formula():
    assert encode_table(["file", "phi_y"], [["=1+1", -4.5]]) == b"file,phi_y\r\n'=1+1,-4.5\r\n"


@quick
@given(st.text("'=+-@\",;\n aü花1").map(str.strip), st.floats(allow_nan=False, allow_infinity=False))
def test_what_is_written_is_read_back(read, text, number):
    [row] = read(encode_table(["file", "phi_y"], [[text, number]]))
    assert (row.text("file"), row.number("phi_y")) == (text, number)


@quick
@given(st.text('",;\n\r\0 -.e019a'))
def test_any_text_gives_angles_in_range_or_a_message(read, body):
    try:
        assert all(0 <= row.pose_values().get("phi_y", 0) < 360 for row in read("file,phi_y\n" + body))
    except StationError as error:
        assert "poses.csv" in str(error)
