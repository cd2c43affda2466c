"""MediaWiki's markup for languages with several scripts, such as the Chinese `-{zh-cn:软件;zh-tw:軟體}-`."""

import re

# Captures the content of `-{...}-`, which may include templates.
_CONVERSION = re.compile(r"-\{((?:[^{}]++|\{\{[^{}]*+\}\})*+)\}-")
# The flags before a bar, such as `H|` or `A;zh-cn|`.
_FLAGS = re.compile(r"([A-Za-z;\s-]*+)\|")
# The label before a spelling, such as `;zh-tw:` or, in a one-way rule, `source=>zh-tw:`.
_VARIANT = re.compile(r"(?:^|;)(?:[^:;=]*+=>)?\s*+(?:zh|sr|[a-z]{2,3}(?:-[A-Za-z]++)++)\s*+:")
_HIDING_FLAGS = {"H", "T", "D", "N", "-"}
"""With one of these, the markup sets or describes a rule for the page, and is not part of its text."""


def select_first_variants(text: str) -> str:
    """Replace each choice of spellings by the first one, and drop the rules for converting between them.

    >>> select_first_variants("-{H|zh-cn:a;zh-tw:b}-开源-{zh-cn:软件;zh-tw:軟體}-")
    '开源软件'
    """
    return _CONVERSION.sub(_select_first_variant, text)


def _select_first_variant(conversion: re.Match[str]) -> str:
    content = conversion[1]
    if flags := _FLAGS.match(content):
        if _HIDING_FLAGS.intersection(map(str.strip, flags[1].split(";"))):
            return ""
        content = content[flags.end() :]
    before, *variants = _VARIANT.split(content, maxsplit=2)
    return variants[0].strip().removesuffix(";") if variants and not before else content
