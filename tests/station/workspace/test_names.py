import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from station.errors import StationError
from station.workspace.names import clean_name, folder_of, name_of


@pytest.mark.parametrize("name", ["no", "007", "Tasse grün", "花瓶", "console"])
def test_ordinary_names_are_their_own_folders(name):
    assert folder_of(clean_name(name)) == name


def test_both_spellings_of_an_accent_are_one_name():
    assert clean_name(" gru\u0308n ") == "grün"


@pytest.mark.parametrize("name", ["CON", "com¹.x", "CONOUT$"])
def test_no_folder_is_a_device_of_windows(name):
    assert folder_of(name) == f"%{ord(name[0]):02X}{name[1:]}"


@pytest.mark.parametrize("name", ["", "  ", "a\nb", "a\0", "\udcff", "x" * 201])
def test_unusable_names_are_refused(name):
    with pytest.raises(StationError, match="the object's name"):
        clean_name(name)


@pytest.mark.parametrize(("name", "folder"), [("..", "%2E%2E"), ("1923/45", "1923%2F45"), ("nul.x", "%6Eul.x")])
def test_what_file_systems_forbid_is_escaped(name, folder):
    assert folder_of(name) == folder


@settings(derandomize=True, deadline=None)
@given(st.text('./\\:%*?"<>|2Fconü ', min_size=1, max_size=20).filter(str.strip))
def test_any_name_is_one_visible_folder_that_gives_it_back(text):
    folder = folder_of(name := clean_name(text))
    assert not set(folder) & set('/\\:*?"<>|')
    assert folder.strip(". ") == folder
    assert name_of(folder) == name
