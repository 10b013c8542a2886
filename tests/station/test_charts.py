import re

import numpy as np

from station import charts


def cells(table):
    return [re.findall(r"<t[dh](?: [^>]*)?>(?:<div>)?([^<]*)", row) for row in re.findall(r"<tr>(.*?)</tr>", table)]


def test_a_matrix_has_a_row_for_the_truth_and_a_column_for_the_answer():
    counts = {("cup", "cup"): 5, ("cup", "pot"): 2, ("pot", "pot"): 7, ("pot", "(nothing)"): 1}
    assert cells(charts.matrix(counts, last=["(nothing)"])) == [
        ["", "cup", "pot", "(nothing)"],
        ["cup", "5", "2", ""],
        ["pot", "", "7", "1"],
    ]


def test_a_large_matrix_keeps_the_commonest_confusions_and_each_row_its_total():
    counts = {(f"o{i}", f"o{i}"): 9 for i in range(300)} | {("o7", "o250"): 4, ("o7", "o8"): 1}
    table = charts.matrix(counts, most=2)
    assert cells(table) == [["", "o250", "o7", "(others)"], ["o250", "9", "", ""], ["o7", "4", "9", "1"]]
    assert "Of 300 objects" in table


def test_a_long_table_folds_its_tail():
    shown, folded = charts.long_table(["n"], [[str(n)] for n in range(5)], shown=3).split("<details>")
    assert (cells(shown), cells(folded)) == ([["n"], ["0"], ["1"], ["2"]], [["n"], ["3"], ["4"]])


def test_an_error_curve_counts_the_errors_beyond_its_range():
    figure = charts.cumulative("", {"a": [1, 99], "none": []}, x_label="", up_to=10)
    (points,) = re.findall(r'points="(.*?)"', figure)
    heights = [float(point.split(",")[1]) for point in points.split()]
    assert heights[-1] == heights[0] / 2


def test_text_stays_text_in_every_piece():
    text = '<b title="x">杯 & cup'
    mark = charts.Mark([(0, 0), (5, 5)], (255, 0, 0), text)
    for piece in (
        charts.matrix({(text, text): 1}),
        charts.long_table([text], [[text]] * 2, shown=1),
        charts.marked(np.zeros((8, 8, 3), np.uint8), [mark], text),
    ):
        assert "<b " not in piece
        assert "&lt;b title=&quot;x&quot;&gt;杯 &amp; cup" in piece
