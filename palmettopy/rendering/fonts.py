"""Font fallback for the characters that Matplotlib's default font lacks."""

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

from index_builder.errors import warn_user


def add_fallback_fonts(figure: Figure) -> None:
    """Append installed font families to each text in `figure`, and warn of characters that none of them has."""
    texts = figure.findobj(Text)
    missing = {character for text in texts for character in text.get_text() if character.isprintable()}
    missing -= _find_glyphs(missing, font_manager.FontProperties())
    # Matplotlib's Last Resort font has a placeholder for every character.
    families = {
        font.name
        for font in font_manager.fontManager.ttflist
        if font.style == "normal" and font.weight in (400, 500, "normal") and not font.name.startswith("Last Resort")
    }
    for family in sorted(families, key=lambda name: ("Sans" not in name, name)):
        if missing and (covered := _find_glyphs(missing, font_manager.FontProperties(family=[family]))):
            missing -= covered
            for text in texts:
                text.set_fontfamily([*text.get_fontfamily(), family])
    if missing:
        warn_user(
            f"Matplotlib knows no font with the characters {' '.join(sorted(missing)[:10])}, so the plot shows boxes. "
            "Install one, such as Noto Sans for their script, and delete fontlist-*.json in Matplotlib's cache."
        )


def _find_glyphs(characters: set[str], properties: font_manager.FontProperties) -> set[str]:
    """Return the `characters` for which the font with these `properties` has a glyph."""
    font = FT2Font(font_manager.findfont(properties))
    return {character for character in characters if font.get_char_index(ord(character))}
