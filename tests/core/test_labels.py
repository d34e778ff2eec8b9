"""Labels that look the same are one, and those that differ to a reader stay apart."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lookalike.core.text import clean_details, clean_label, respelt
from lookalike.errors import InputError

ZWNJ, ZWJ, LRM, RLM = "\u200c\u200d\u200e\u200f"


@pytest.mark.parametrize("space", [*"\xa0\u2002\u2007\u2009\u202f\u3000", "  ", " \u200b ", f" {ZWJ} "])
def test_any_space_is_one_plain_space(space):
    assert clean_label(f"{space}nut{space}M8{space}") == "nut M8"


@pytest.mark.parametrize("idle", ["\u200b", "\u2060", "\ufeff", "\xad", ZWNJ, ZWJ, LRM, RLM, "\u202a", "\u202c"])
@pytest.mark.parametrize("label", ["nut M8", "café", "болт", "볼트", "螺母"])
def test_a_character_that_changes_nothing_is_dropped(label, idle):
    assert clean_label(f"{idle}{label[0]}{idle}{label[1:]}{idle}") == label


@pytest.mark.parametrize(
    ("given_as", "label"),
    [
        ("e\u200b\u0301", "é"),
        (f"کتاب{ZWNJ}", "کتاب"),
        (f"می{ZWNJ}{ZWNJ}روم", f"می{ZWNJ}روم"),
        (f"בורג{RLM}", "בורג"),
        (f"🍎{ZWJ}", "🍎"),
    ],
)
def test_what_is_idle_depends_on_its_neighbours(given_as, label):
    assert clean_label(given_as) == label


@pytest.mark.parametrize(
    "label",
    [
        f"می{ZWNJ}خواهم",  # Persian
        f"क्{ZWJ}ष",  # a Devanagari half form
        f"അവന്{ZWJ}",  # a Malayalam final consonant
        f"ශ්{ZWJ}රී",  # Sinhala
        "\u182e\u1823\u1829\u202f\u1824\u1828",  # a Mongolian suffix
        f"👩🏽{ZWJ}🔬",
        f"🏳\ufe0f{ZWJ}🌈",
        f"❤\ufe0f{ZWJ}🔥",
        "1\ufe0f\u20e3",
        "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
        f"בורג {LRM}+8",
        "m² ①",
    ],
)
def test_a_character_that_shapes_the_text_stays(label):
    assert clean_label(label) == label


@given(st.text(f"a é\u0301\xa0\u200b{ZWNJ}{ZWJ}{LRM}{RLM}\u034f\ufe0fب्ב🍎\t\0", min_size=1))
def test_every_stored_label_has_a_spelling_that_finds_it(stored):
    assert clean_label(respelt(stored)) == respelt(stored) == respelt(respelt(stored))


def test_a_name_that_shows_nothing_or_is_given_twice_is_refused():
    with pytest.raises(InputError, match="empty"):
        clean_label("\u200b\xa0")
    with pytest.raises(InputError, match="twice"):
        clean_details({"part no": "1", "part\xa0no": "2"})
