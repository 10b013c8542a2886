import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from station.cli.app import app
from station.errors import StationError
from station.service.catalogue import read_catalogue
from station.tables import encode_table


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("catalogue") / "catalogue.csv"

    def run(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_catalogue(path)

    return run


def test_a_spreadsheets_file(read):
    catalogue = read(
        '\ufeffHandlist;;;\r\n;;;\r\nTitle;OBJECT ;Shelf;Description\r\nKrug, grün;Jug;4;"One\r\nTwo; three"\r\n;;;\r\n'
        "Again;jug;;\r\n;;7;Stray\r\n"
    )
    entry = catalogue.entry("jug")
    assert (entry.object, entry.name, entry.description) == ("jug", "Krug, grün", "One\nTwo; three")
    assert ["line 7" in catalogue.notes[0], "line 8" in catalogue.notes[1]] == [True, True]
    assert read("name,date\ncup,1790").entry("cup").date == "1790"


@pytest.mark.parametrize(
    ("content", "message"),
    [("object\ngrün".encode("cp1252"), "CSV UTF-8"), ("thing\ncup", "no column object"), ("object\na,b", "line 2")],
)
def test_a_doubtful_file_is_refused(read, content, message):
    with pytest.raises(StationError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("cell", "links", "notes"),
    [
        ("https://www.a.org/x;y,z http://b.org", [("a.org", "https://www.a.org/x;y,z"), ("b.org", "http://b.org")], 0),
        ("Guide: https://a.org;https://b.org", [("Guide", "https://a.org"), ("b.org", "https://b.org")], 0),
        ("javascript:open('https://a.org')\ndata:text/html,x|//a.org|https://[|https:///x", [], 5),
    ],
)
def test_links(read, cell, links, notes):
    catalogue = read(encode_table(["object", "links"], [["cup", cell]]))
    assert [(link.label, link.url) for link in catalogue.entry("cup").links] == links and len(catalogue.notes) == notes


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["https://", "http:", "javascript:", "a.org", " ", "\n", "\0", ";", "[", "'", '"'])))
def test_only_web_addresses_become_links(read, parts):
    entry = read(encode_table(["object", "links"], [["cup", "".join(parts)]])).entry("cup")
    assert all(link.url.startswith(("http://", "https://")) and link.label for link in entry.links)


def test_what_was_missed_comes_closest_first(read):
    catalogue = read(
        "object,name,origin,collection,related\nfar,Far,Oslo,,\nplace,Place,Rome,,\nroom,Room,,Hall,\n"
        'tied,Tied,,,"Cup, gilt"\ncup,"Cup, gilt",rome,Hall,"jug, ghost"\njug,Jug,,Hall,\nblank,Blank,,,'
    )
    missed = catalogue.missed(["cup", "jug", "unlisted"])
    assert [each.entry.object for each in missed] == ["tied", "room", "place"]
    assert missed[0].reason == "Goes with Cup, gilt" and "'ghost' has no row" in catalogue.notes[0]


def test_the_command_starts_a_catalogue_and_then_only_checks_it(tmp_path):
    for name in ("=vase", "tea_cup"):
        (tmp_path / "objects" / name / "pass-1").mkdir(parents=True)
    line, path = ["--workspace", str(tmp_path), "catalogue"], tmp_path / "catalogue.csv"
    assert CliRunner().invoke(app, line).exit_code == 0 and "\n'=vase" in path.read_text("utf-8")
    assert [entry.name for entry in read_catalogue(path).entries.values()] == ["=vase", "tea cup"]
    path.write_text(edited := "object,links\nvase,www.a.org")
    checked = CliRunner().invoke(app, line)
    assert (checked.exit_code, path.read_text()) == (1, edited) and "line 2: 'www.a.org'" in checked.output


def test_a_pasted_name_finds_its_object(read):
    catalogue = read("object,date\nTea\xa0cup\u200b,1790\nsau\xadcer,1800")
    assert [catalogue.entry(name).date for name in ("tea cup", "saucer")] == ["1790", "1800"]
