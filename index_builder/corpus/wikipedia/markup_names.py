"""The names that have a meaning in wikitext: tags, templates, namespaces, media files and entities."""

# ruff: noqa: SIM905
import html
import re

DROPPED_TAGS = (
    "ref references math chem ce gallery imagemap timeline score graph hiero table syntaxhighlight source pre "
    "includeonly templatedata templatestyles mapframe maplink inputbox categorytree indicator style script"
).split()
"""The content of these tags is not prose."""
INLINE_TAGS = "a b i u s em strong span font small big sub sup abbr bdi bdo tt var kbd mark ins del wbr".split()
"""These tags can stand inside a word, so removing one leaves no space."""
SPACING_TAGS = (
    "br hr p div center blockquote poem ul ol li dl dt dd tr td th caption h1 h2 h3 h4 h5 h6 cite code samp dfn q "
    "strike ruby rb rp rt time data section noinclude onlyinclude nowiki"
).split()
"""These tags separate words, and their content is prose."""

PROSE_TEMPLATES = {
    (1,): (
        "quote blockquote bquote cquote quotation quotebox nowrap nobr small smaller big larger sc smallcaps em strong "
        "nobold noitalic abbr tooltip vanchor ill val angbr keypress"
    ).split(),
    (2,): ["lang", "script"],
    (1, 2): ["convert", "cvt"],
    (1, 2, 3): ["lang-", "nihongo", "nihongo2", "nihongo3", "linktext", "zh"],
    (2, 3, 4): ["langx"],
}
"""English Wikipedia's common inline templates, by the numbers of the arguments that they show.

Names are matched without their spaces, and `lang-` stands for `lang-fr`, `lang-de` and so on.
"""
TRANSLITERATIONS = ["transl", "translit", "transliteration", "tlit"]
"""These templates show their last argument, which follows a language code and sometimes the name of a standard."""
PROSE_ARGUMENTS = "text quote c s t p l".split()
"""The named arguments that those templates show. The single letters are the spellings and translation in `zh`."""
RANGE_WORDS = "to to(-) and and(-) or by x × - – ±".split()
"""In `convert`, one of these is followed by a second number and then the unit."""

SISTER_PROJECTS = "wikt wiktionary w s wikisource q wikiquote b wikibooks n wikinews voy wikivoyage species".split()
"""A link with one of these prefixes stands in a sentence, unlike a link to the article in another language."""
HIDDEN_NAMESPACES = ("File", "Image", "Category")
"""A link to one of these is not part of the text. Every wiki accepts the English names beside its own."""
HIDDEN_NAMESPACE_KEYS = ("6", "14")
"""The numbers under which a dump's header lists its own names for files and categories."""
OTHER_NAMESPACES = (
    *HIDDEN_NAMESPACES,
    *"Talk User Wikipedia MediaWiki Template Help Portal Draft Module TimedText".split(),
)
MEDIA_SUFFIXES = "jpg jpeg png svg gif tif tiff webp xcf ogg ogv oga webm wav mp3 flac mid pdf djvu".split()
"""These suffixes reveal a link to a file even if the dump does not list its prefix, such as the German `Bild:`."""

_ENTITY = re.compile(r"&#?\w{1,32};")


def unescape_entities(text: str) -> str:
    """Replace entities by their characters. Any kind of space becomes a plain one, and soft hyphens are removed."""
    return _ENTITY.sub(_decode_entity, text)


def _decode_entity(entity: re.Match[str]) -> str:
    character = html.unescape(entity[0])
    return " " if character.isspace() else character.strip("\N{SOFT HYPHEN}")
