from station.service.catalogue import read_catalogue


def test_a_remark_in_a_text_columns_heading_is_no_unit(tmp_path):
    (path := tmp_path / "c.csv").write_text("Object (no.);Name (German);Name;Date (approx.)\n007;Tasse;Cup;1920")
    entry = read_catalogue(path).entry("007")
    assert (entry.name, entry.date) == ("Cup", "1920")
