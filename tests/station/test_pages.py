import re

import numpy as np

from station import charts, pages


def test_text_stays_text_wherever_it_is_put():
    text = '<b title="x">杯 & cup'
    page = pages.page(
        text,
        text,
        pages.section(text, pages.paragraph(text, "bad"), pages.table([text], [[text]])),
        pages.picture(np.zeros((8, 8, 3), np.uint8), text),
        charts.plot(text, {text: ([1], [2]), "other": ([2], [3])}, x_label=text, y_label=text),
    ).decode()
    assert "<b " not in page
    assert page.count("&lt;b title=&quot;x&quot;&gt;杯 &amp; cup") == 14


def test_a_plot_puts_higher_values_higher_and_skips_missing_ones():
    figure = charts.plot("", {"a": ([0, 1, 2], [0, 10, np.nan])}, x_label="", y_label="")
    (x0, y0), (x1, y1) = [map(float, dot) for dot in re.findall(r'cx="(.*?)" cy="(.*?)"', figure)]
    assert x1 > x0
    assert y1 < y0


def test_a_plot_of_nothing_has_axes_and_no_dots():
    figure = charts.plot("", {"a": ([], [])}, x_label="", y_label="")
    assert "<rect" in figure
    assert "<circle" not in figure
