import pytest

from riata.plots import text


@pytest.fixture(autouse=True)
def only_the_bundled_font(monkeypatch):
    """As on a bare machine. It is also the widest of the fonts that figures use."""
    monkeypatch.setattr(text, "LATIN_FONTS", ())
    monkeypatch.setattr(text, "CHINESE_FONTS", ())
    monkeypatch.setattr(text, "findSystemFonts", list)
    text.font_families.cache_clear()
    yield
    text.font_families.cache_clear()
