from dataclasses import replace
from xml.etree import ElementTree

from hypothesis import given
from hypothesis import strategies as st
from matplotlib.font_manager import findfont, fontManager

from riata.plots import text as fonts
from riata.plots.rankings import plot_bars
from riata.plots.saving import to_svg
from riata.plots.text import drawable, font_families, shortened, text_width


def drawn(names):
    svg = ElementTree.fromstring(to_svg(plot_bars(names, {"x": [1] * len(names)})))
    return [element.text for element in svg.findall(".//{*}text")]


def test_names_are_drawn_as_typed():
    names = ["<b>x</b>", "=1+a", r"$\bad$", r"\$5 to $6", "_hidden", 'id="a" url(#b)', "a &amp; b", "0.123456", "年龄"]
    assert set(names) <= set(drawn(names))


@given(st.lists(st.text(max_size=60), min_size=1, max_size=3))
def test_any_names_give_valid_svg(names):
    assert "x" in drawn(names)


def test_a_long_name_keeps_both_ends():
    [text] = shortened(["systolic " + "very " * 30 + "week 12"], 2)
    assert text.startswith("systolic") and text.endswith("week 12")


def test_names_that_differ_in_the_middle_show_it():
    names = [f"{'start ' * 10}visit {visit} {'end ' * 10}" for visit in (7, 8)]
    assert ["visit 7" in text for text in shortened(names, 2)] == [True, False]


@given(st.sets(st.tuples(*[st.sampled_from("ab年")] * 3), min_size=1), st.floats(0.8, 3))
def test_different_names_stay_different_and_fit(parts, width):
    shown = shortened([("x" * 40).join(["", *part, ""]) for part in sorted(parts)], width)
    assert len(set(shown)) == len(parts)
    assert text_width(shown) <= width + 1e-9


def test_a_font_that_is_newer_than_matplotlibs_cache_is_found(monkeypatch, tmp_path):
    """A bundled font of mathematical letters stands in for a Chinese one."""
    letter, path, damaged = "\N{MATHEMATICAL FRAKTUR CAPITAL A}", str(findfont("STIXGeneral")), tmp_path / "a.ttf"
    damaged.write_text("not a font")
    assert not drawable(letter)
    cached = [font for font in fontManager.ttflist if font.name != "STIXGeneral"]
    removed = replace(cached[0], name="Removed", fname=str(tmp_path / "removed.ttf"))
    monkeypatch.setattr(fontManager, "ttflist", [*cached, removed])
    monkeypatch.setattr(fonts, "CHINESE_FONTS", ("Removed", "STIXGeneral"))
    monkeypatch.setattr(fonts, "findSystemFonts", lambda: [str(damaged), path])
    font_families.cache_clear()
    assert font_families() == ["DejaVu Sans", "STIXGeneral"]
    assert drawable(letter)
