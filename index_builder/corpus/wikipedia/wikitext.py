"""Convert wikitext to prose, in one pass and in linear time.

Text is copied to the output. When a template, table or link opens, the output's size is pushed on a stack. When it
closes and is not prose, the output is truncated to that size. So unclosed markup does not hide the rest of the article,
as on the wiki. In templates that contain prose, each argument is kept or truncated in the same way.
"""

from collections.abc import Iterable

import numpy as np

from ...jit import Int32Array, Int64Array, UInt8Array, helper, kernel
from . import markup_names
from .variants import select_first_variants

# The kinds of markup that can be open. A row is a line that starts like part of a table. It is dropped even outside
# a table, because a template may have opened one.
_TEMPLATE, _TABLE, _ROW, _HIDDEN_LINK, _LINK, _NO_MARKUP = range(6)
_KIND_COUNT = 8
# The types of the names in the hash table `names`. A template has a rule instead. The table has open addressing, and
# each slot is `hash * _NAME_TYPE_COUNT + type`, or 0 if it is empty.
_UNKNOWN, _DROPPED, _INLINE, _SPACING, _LITERAL, _NAMESPACE, _MEDIA, _SISTER, _PROSE_ARGUMENT, _RANGE = range(10)
_NAME_TYPE_COUNT = 256
# The bits of a rule. The lowest says whether the current argument is kept, and the next four say the same of the next
# four unnamed arguments. They shift down as the arguments go by. The rule of a template without prose is 0.
_KEPT = 0b1
_NEXT_TWO = 0b110
_NEXT_FOUR = 0b11110
_ONLY_LAST = 0b100000
_HAS_PROSE = 0b1000000
_SLOT_COUNT = 1 << 12
_HASH_MASK = (1 << 48) - 1

_NEWLINE, _SPACE, _EXCLAMATION, _QUOTE, _DASH, _DOT, _SLASH, _COLON, _EQUALS, _UNDERSCORE, _PIPE = b"\n !'-./:=_|"
_LESS, _GREATER, _BRACKET, _END_BRACKET, _BRACE, _END_BRACE, _LOWER_A, _LOWER_Z, _UPPER_A, _UPPER_Z = b"<>[]{}azAZ"
_ONE, _NINE = b"19"
# Each class of bytes is a bit of `classes[byte]`, so a byte can belong to several.
_MARKUP, _LETTER, _NAME, _INDENT, _ENDS_TARGET, _ENDS_URL, _ENDS_TAG, _SWITCH_NAME = (1 << bit for bit in range(8))
_LETTERS = bytes(range(_UPPER_A, _UPPER_Z + 1)) + bytes(range(_LOWER_A, _LOWER_Z + 1))
_CLASSES = {
    _MARKUP: b"\n'/<=[]_{|}",
    _LETTER: _LETTERS,
    _NAME: _LETTERS + b"0123456789",
    _INDENT: b" \t*#:;-",
    _ENDS_TARGET: b"\n|[]{}<",
    _ENDS_URL: b'\n\t |[]{}<>"',
    _ENDS_TAG: b"<>",
    _SWITCH_NAME: _LETTERS[:26] + bytes(range(128, 256)),
}
_PADDING = 8
"""This many line feeds follow the text, so that the kernel can look a few bytes ahead without a bounds check."""


class MarkupStripper:
    """Removes the markup from one wiki's articles. `namespaces` are that wiki's names for files and categories."""

    def __init__(self, namespaces: Iterable[str]) -> None:
        self._classes = np.zeros(256, np.uint8)
        for bit, members in _CLASSES.items():
            self._classes[list(members)] |= bit
        names_by_type = {
            # A dropped tag (`<ref>`) is removed with its content. An inline tag (`<b>`) is removed without leaving a
            # space, and a spacing tag (`<br>`) becomes one.
            _DROPPED: markup_names.DROPPED_TAGS,
            _INLINE: markup_names.INLINE_TAGS,
            _SPACING: markup_names.SPACING_TAGS,
            _LITERAL: ["nowiki"],
            _MEDIA: markup_names.MEDIA_SUFFIXES,
            # Links into these namespaces, or to a file with a media suffix, are not prose.
            _NAMESPACE: [
                form
                for name in (*markup_names.HIDDEN_NAMESPACES, *namespaces)
                for form in (name, name.lower(), name.upper())
            ],
            # The punctuation around these names tells them apart from tags with the same name.
            # SISTER_PROJECTS are link prefixes such as `wikt`. PROSE_ARGUMENTS are the named arguments that are shown.
            _SISTER: [name + ":" for name in markup_names.SISTER_PROJECTS],
            _PROSE_ARGUMENT: [name + "=" for name in markup_names.PROSE_ARGUMENTS],
            # RANGE_WORDS, such as `to`, join two numbers in a template: `{{convert|5|to|10|km}}`.
            _RANGE: ["|" + word for word in markup_names.RANGE_WORDS],
            # Transliteration templates show only their last unnamed argument. PROSE_TEMPLATES maps the numbers of the
            # shown arguments to the names of the other templates that contain prose.
            _make_template_rule((2, 3)) | _ONLY_LAST: ["{" + name for name in markup_names.TRANSLITERATIONS],
            **{
                _make_template_rule(shown): ["{" + name for name in names]
                for shown, names in markup_names.PROSE_TEMPLATES.items()
            },
        }
        self._names = np.zeros(_SLOT_COUNT, np.int64)
        for name_type, names in names_by_type.items():
            for name in names:
                key = _hash_name(list(name.encode()), 0, len(name.encode()))
                self._names[_find_slot(self._names, key)] = key * _NAME_TYPE_COUNT + name_type

    def strip_markup(self, wikitext: str) -> str:
        """Return the text as a reader sees it, without tables, captions, references and most templates."""
        text = _encode_padded(wikitext)
        if ((text[:-1] == _DASH) & (text[1:] == _BRACE)).any():  # NumPy rules out `-{` much faster than a regex does.
            # Keep the first spelling in script conversion markup, such as `-{zh-cn:软件;zh-tw:軟體}-`.
            text = _encode_padded(select_first_variants(wikitext))
        output = np.empty(len(text), np.uint8)
        stack = np.empty(len(text), np.int32)
        rules = np.empty(len(text), np.uint8)
        length = _strip_markup(text, self._classes, self._names, np.zeros(_SLOT_COUNT, np.uint8), stack, rules, output)
        return markup_names.unescape_entities(output[:length].tobytes().decode()).strip()


def _encode_padded(wikitext: str) -> UInt8Array:
    return np.frombuffer(b"\n" + wikitext.encode() + b"\n" * _PADDING, np.uint8)


def _make_template_rule(shown: Iterable[int]) -> int:
    """Return the rule of a template that shows the unnamed arguments with these numbers."""
    return _HAS_PROSE | sum(1 << number for number in shown)


@helper
def _hash_name(text: UInt8Array | list[int], start: int, end: int) -> int:
    """Hash a name, ignoring spaces and the case of ASCII letters."""
    key = 1
    for offset in range(start, end):
        if text[offset] != _SPACE:
            key = (key * 1021 + (text[offset] | 32)) & _HASH_MASK
    return key


@helper
def _find_slot(names: Int64Array, key: int) -> int:
    slot = key % _SLOT_COUNT
    while names[slot] and names[slot] // _NAME_TYPE_COUNT != key:
        slot = (slot + 1) % _SLOT_COUNT
    return slot


@helper
def _look_up_name(text: UInt8Array, names: Int64Array, start: int, end: int) -> int:
    return names[_find_slot(names, _hash_name(text, start, end))] % _NAME_TYPE_COUNT


@helper
def _skip_while(text: UInt8Array, classes: UInt8Array, offset: int, class_mask: int) -> int:
    while classes[text[offset]] & class_mask:
        offset += 1
    return offset


@helper
def _skip_until(text: UInt8Array, classes: UInt8Array, offset: int, class_mask: int) -> int:
    while offset < len(text) - 1 and not classes[text[offset]] & class_mask:
        offset += 1
    return offset


@helper
def _is_hidden_link(text: UInt8Array, names: Int64Array, start: int, end: int) -> bool:
    """Return whether the link target `text[start:end]` is a file, a category, or the article in another language."""
    colon = start
    is_interwiki = text[end] != _PIPE
    while colon < end and text[colon] != _COLON:
        is_interwiki &= _LOWER_A <= text[colon] <= _LOWER_Z or text[colon] == _DASH
        colon += 1
    if colon in (start, end):
        return False
    dot = end
    while dot > colon and text[dot - 1] != _DOT:
        dot -= 1
    return (
        is_interwiki
        or _look_up_name(text, names, start, colon) == _NAMESPACE
        or (dot > colon and _look_up_name(text, names, dot, end) == _MEDIA)
    )


@helper
def _find_sister_title(text: UInt8Array, names: Int64Array, start: int, end: int) -> int:
    """Return the offset of the title in a sister project's target, such as `wikt:fr:eau`, or else 0."""
    title = 0
    for offset in range(start, end):
        if text[offset] == _COLON:
            if not title and _look_up_name(text, names, start, offset + 1) != _SISTER:
                return 0
            if not title or text[offset + 1] != _SPACE:
                title = offset + 1
    return title


@helper
def _look_up_template_rule(text: UInt8Array, classes: UInt8Array, names: Int64Array, offset: int) -> int:
    """Return the rule of the template whose second opening brace is at `offset`."""
    family_end = offset + len("{lang-")
    end = family_end if text[family_end - 1] == _DASH else _skip_until(text, classes, offset + 1, _ENDS_TARGET)
    return _look_up_name(text, names, offset, end)


@helper
def _skip_to_next_argument(
    text: UInt8Array, classes: UInt8Array, names: Int64Array, offset: int, rule: int
) -> tuple[int, int, bool]:
    """Skip the `|` at `offset` and any argument name. Return the new `offset`, the new `rule`, and `has_name`."""
    start = offset + 1
    while text[start] in (_NEWLINE, _SPACE) and start < len(text) - _PADDING:
        start += 1
    end = _skip_until(text, classes, start, _MARKUP)
    while text[end] == _UNDERSCORE:
        end = _skip_until(text, classes, end + 1, _MARKUP)
    has_name = text[end] == _EQUALS
    # Editors write `1=` before an argument that contains an equals sign. It counts as the next unnamed argument.
    if has_name and not _ONE <= text[start] <= _NINE:
        return end + 1, rule & ~_KEPT | (_look_up_name(text, names, start, end + 1) == _PROSE_ARGUMENT), True
    rule = rule & ~(_NEXT_FOUR | _KEPT) | (rule & _NEXT_FOUR) >> 1
    # After a range word, the second number and the unit are kept too.
    if rule & _KEPT and _look_up_name(text, names, offset, end) == _RANGE:
        rule |= _NEXT_TWO
    return end + 1 if has_name else offset + 1, rule, False


@helper
def _is_switch(text: UInt8Array, classes: UInt8Array, offset: int) -> bool:
    """Return whether a behavior switch, such as __NOTOC__, starts at `offset`."""
    end = _skip_while(text, classes, offset + 2, _SWITCH_NAME)
    return end > offset + 2 and text[end] == _UNDERSCORE and text[end + 1] == _UNDERSCORE


@helper
def _find_closing_tag(text: UInt8Array, classes: UInt8Array, offset: int, key: int) -> int:
    """Return the offset of the next closing tag whose name has the hash `key`, or 0."""
    for start in range(offset, len(text) - 2):
        is_closing = text[start] == _LESS and text[start + 1] == _SLASH
        if is_closing and _hash_name(text, start + 2, _skip_while(text, classes, start + 2, _NAME)) == key:
            return start
    return 0


@helper
def _skip_tag(
    text: UInt8Array,
    classes: UInt8Array,
    names: Int64Array,
    unclosed: UInt8Array,
    offset: int,
    output: UInt8Array,
    size: int,
) -> tuple[int, int]:
    """Skip the tag or comment at `offset`. Return the new `offset` and `size`."""
    if text[offset + 1] == _EXCLAMATION and text[offset + 2] == _DASH and text[offset + 3] == _DASH:
        offset += 6
        while offset < len(text) - 1 and not (
            text[offset] == _GREATER and text[offset - 1] == _DASH and text[offset - 2] == _DASH
        ):
            offset += 1
        return offset + 1, size
    is_closing = text[offset + 1] == _SLASH
    name = offset + 1 + is_closing
    name_end = _skip_while(text, classes, name, _NAME)
    key = _hash_name(text, name, name_end)
    slot = _find_slot(names, key)
    name_type = names[slot] % _NAME_TYPE_COUNT
    end = _skip_until(text, classes, name_end, _ENDS_TAG)
    if not _DROPPED <= name_type <= _LITERAL or text[end] != _GREATER:
        output[size] = _LESS
        return offset + 1, size + 1
    if name_type in (_DROPPED, _LITERAL) and not (is_closing or text[end - 1] == _SLASH or unclosed[slot]):
        closing = _find_closing_tag(text, classes, end, key)
        unclosed[slot] = closing == 0  # A page full of unclosed tags is then searched only once for each name.
        if closing and name_type == _LITERAL:
            for literal in range(end + 1, closing):
                output[size] = text[literal]
                size += 1
        if closing:
            return closing, size
    output[size] = _SPACE
    return end + 1, size + (name_type in (_DROPPED, _SPACING))


@kernel
def _strip_markup(
    text: UInt8Array,
    classes: UInt8Array,
    names: Int64Array,
    unclosed: UInt8Array,
    stack: Int32Array,
    rules: UInt8Array,
    output: UInt8Array,
) -> int:
    """Write the prose of `text` to `output`, and return its size.

    `stack` holds the open markup. Each entry is `size * _KIND_COUNT + kind`, with the output size to truncate to.
    For a template, `rules` has its rule at the same depth. `unclosed` starts as zeros, and flags each slot of `names`
    whose tag has no closing tag in the rest of `text`.
    """
    offset = size = depth = template_depth = 0
    stack[0] = _NO_MARKUP
    in_external_link = False
    while offset <= len(text) - _PADDING:
        # Most bytes are plain text. Unsigned indices spare the check for a negative one.
        while not classes[text[np.uint64(offset)]] & _MARKUP:
            output[np.uint64(size)] = text[np.uint64(offset)]
            offset += 1
            size += 1
        byte = text[offset]
        is_doubled = text[offset + 1] == byte
        open_kind = stack[depth] % _KIND_COUNT
        new_kind = _NO_MARKUP
        is_closing = False
        if byte == _NEWLINE:
            if open_kind == _ROW or (is_doubled and _HIDDEN_LINK <= open_kind <= _LINK):
                size = stack[depth] // _KIND_COUNT if open_kind == _ROW else size
                depth -= 1
                continue
            in_external_link = False
            output[size] = _SPACE
            offset = _skip_while(text, classes, offset + 1, _INDENT)
            size += 1
            if text[offset] == _BRACE and text[offset + 1] == _PIPE:
                depth += 1
                stack[depth] = size * _KIND_COUNT + _TABLE
                new_kind = _ROW
            elif text[offset] == _PIPE and text[offset + 1] == _END_BRACE and open_kind == _TABLE:
                offset += 2
                is_closing = True
            elif text[offset] in (_PIPE, _EXCLAMATION) and open_kind in (_TABLE, _NO_MARKUP):
                new_kind = _ROW
            elif text[offset] == _EQUALS and open_kind == _TABLE:  # A heading means that a template closed the table.
                depth -= 1
        elif byte == _LESS:
            offset, size = _skip_tag(text, classes, names, unclosed, offset, output, size)
        elif is_doubled and byte == _BRACE:
            rules[depth + 1] = _look_up_template_rule(text, classes, names, offset + 1)
            offset += 2
            new_kind = _TEMPLATE
            template_depth += 1
        elif byte == _PIPE and open_kind == _TEMPLATE and rules[depth]:
            previous = int(rules[depth])
            offset, rule, is_named = _skip_to_next_argument(text, classes, names, offset, previous)
            if not previous & _KEPT or (rule & _ONLY_LAST and not is_named):
                size = stack[depth] // _KIND_COUNT
            stack[depth] = size * _KIND_COUNT + _TEMPLATE
            rules[depth] = rule
            output[size] = _SPACE
            size += 1
        elif is_doubled and byte == _END_BRACE and template_depth:
            while stack[depth] % _KIND_COUNT != _TEMPLATE:
                depth -= 1
            if rules[depth] & _KEPT:
                stack[depth] = size * _KIND_COUNT + _TEMPLATE
            offset += 2
            is_closing = True
            template_depth -= 1
        elif is_doubled and byte == _BRACKET:
            start = offset + 2 + (text[offset + 2] == _COLON)
            end = _skip_until(text, classes, start, _ENDS_TARGET)
            title = _find_sister_title(text, names, start, end)
            new_kind = _HIDDEN_LINK if not title and _is_hidden_link(text, names, offset + 2, end) else _LINK
            offset = end + 1 if text[end] == _PIPE else max(start, title)
        elif byte == _END_BRACKET and in_external_link:
            offset += 1
            in_external_link = False
        elif is_doubled and byte == _END_BRACKET and _HIDDEN_LINK <= open_kind <= _LINK:
            offset += 2
            is_closing = open_kind == _HIDDEN_LINK
            depth -= open_kind == _LINK
        elif is_doubled and byte == _SLASH and text[offset - 1] in (_COLON, _BRACKET):  # This is a URL.
            size -= size > stack[depth] // _KIND_COUNT and output[size - 1] == _COLON
            while size > stack[depth] // _KIND_COUNT and classes[output[size - 1]] & _LETTER:
                size -= 1
            if size > stack[depth] // _KIND_COUNT and output[size - 1] == _BRACKET:
                output[size - 1] = _SPACE
                in_external_link = True
            offset = _skip_until(text, classes, offset, _ENDS_URL)
        elif is_doubled and byte in (_QUOTE, _EQUALS):  # This is emphasis or a heading.
            while text[offset] == byte:
                offset += 1
            output[size] = _SPACE
            size += byte == _EQUALS
        elif is_doubled and byte == _UNDERSCORE and _is_switch(text, classes, offset):
            offset = _skip_while(text, classes, offset + 2, _SWITCH_NAME) + 2
        else:
            output[size] = byte
            offset += 1
            size += 1
        if new_kind != _NO_MARKUP:
            depth += 1
            stack[depth] = size * _KIND_COUNT + new_kind
        elif is_closing:
            size = stack[depth] // _KIND_COUNT
            output[size] = _SPACE
            size += 1
            depth -= 1
    return size
