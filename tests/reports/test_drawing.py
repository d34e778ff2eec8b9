"""The painter, the sheet and the charts that every report is made of."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from lookalike.reports.charts import Axis, Chart, histograms
from lookalike.reports.painting import Mark, map_layer, with_boxes, with_key, with_layer
from lookalike.reports.sheet import Card, Picture, Sheet

RED, WHITE = (255, 0, 0), (255, 255, 255)
HOSTILE = '"><script>\x1b'


def test_a_box_is_drawn_round_its_place_in_a_shrunk_part_of_the_original():
    picture = Image.new("RGB", (100, 100), WHITE)
    painted = with_boxes(picture, [Mark((140, 160, 200, 240), "red")], area=(100, 100, 300, 300))
    rows, columns = np.nonzero((np.asarray(painted) == RED).all(axis=-1))
    assert (columns.min(), rows.min(), columns.max(), rows.max()) == (18, 28, 52, 72)
    assert painted.crop((20, 30, 50, 70)).getcolors() == [(30 * 40, WHITE)]
    assert picture.getcolors() == [(100 * 100, WHITE)]


def test_letters_beyond_ascii_are_drawn_as_themselves():
    picture = Image.new("RGB", (80, 20), WHITE)
    assert len({with_key(picture, [("red", letter)]).tobytes() for letter in "äőжβệ"}) == 5


@given(st.integers(1, 60), st.integers(1, 60), st.text(max_size=80))
def test_any_caption_fits_on_any_picture(width, height, caption):
    area = (0, 0, width, height)
    assert with_boxes(Image.new("RGB", area[2:]), [Mark(area, "red", caption)], area).size == (width, height)


def test_a_map_tints_only_where_it_is_strong():
    layer = map_layer([[-1, 0, 0, 2]], (40, 10), [(0, 0, 0, 0), (*RED, 255)])
    tinted = with_layer(Image.new("RGB", (40, 10), WHITE), layer)
    assert (tinted.getpixel((5, 5)), tinted.getpixel((39, 5))) == (WHITE, RED)


def test_a_sheet_keeps_the_highest_priorities_and_makes_no_card_in_vain(tmp_path):
    sheet, made = Sheet("Parts", "", most=3), []
    for number, priority in enumerate([1, 2, 1, 1, 3, 0]):
        sheet.add(lambda number=number: made.append(number) or Card(f"card {number}"), priority)
    sheet.write(tmp_path / "sheet.html", "Six parts.")
    page = (tmp_path / "sheet.html").read_text()
    assert re.findall(r"card (\d)", page) == ["4", "1", "0"] and "first 3 of 6" in page
    assert made == [0, 1, 2, 4]


def test_users_text_stays_text_in_cards_and_charts():
    shown = Picture(None, HOSTILE, HOSTILE, HOSTILE)
    card = Card(HOSTILE, facts=[HOSTILE], picture=shown, neighbours=[shown], key=[("red", HOSTILE)])
    for page in (card.html(), histograms(HOSTILE, {HOSTILE: [1, 2]}, HOSTILE).__html__()):
        assert "&lt;script&gt;" in page and "<script" not in page and "\x1b" not in page


@given(st.lists(st.floats(-1e6, 1e6).map(lambda value: round(value, 4)), min_size=1, max_size=5))
def test_an_axis_encloses_its_values_with_few_ticks(values):
    axis = Axis.spanning("", values)
    assert min(axis.ticks) - 1e-6 <= min(values) and max(values) <= max(axis.ticks) + 1e-6 and len(axis.ticks) <= 8


def test_points_land_where_the_axes_say():
    chart = Chart("", Axis.shares("", (0.01, 0.1, 1), np.log), Axis.shares(""), width=200, height=100)
    chart.line([0, 0.1, 0.1, 1], [0, 0.25, 0.25, 1], "red")
    assert 'points="0.0,100.0 100.0,75.0 200.0,0.0"' in chart.__html__()


@pytest.mark.parametrize("value", [0.0, -3.5])
def test_a_collapsed_model_still_gets_its_histograms(value):
    page = histograms("", {"same": [value] * 4, "different": [value + 1e-15]}, "score").__html__()
    assert page.count("<polygon") == 2 and "nan" not in page
