"""Format notes and footers that apply to several named inputs."""

from collections.abc import Iterable, Mapping


def join_names(names: Iterable[str], separator: str = ", ", limit: int = 20) -> str:
    """Join the first `limit` names, and append the number of the others."""
    names = list(names)
    return separator.join(names[:limit]) + (f" and {len(names) - limit:,} more" if len(names) > limit else "")


def group_names(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    """Map each distinct text in the (name, text) `pairs` to the names that have it."""
    names: dict[str, list[str]] = {}
    for name, text in pairs:
        names.setdefault(text, []).append(name)
    return names


def describe_formats(formats: Iterable[tuple[str, str]], subject: str = "") -> list[str]:
    """Return "Read `subject` as ..." for each format in the (name, format) pairs, with the names if formats differ."""
    names_by_format = group_names(formats)
    sentences = []
    for format_name in filter(None, names_by_format):
        names = join_names(names_by_format[format_name], limit=10) if len(names_by_format) > 1 else ""
        inputs = " of ".join(filter(None, [subject, names]))
        sentences.append(f"Read {inputs} as {format_name}." if inputs else f"Read as {format_name}.")
    return sentences


def merge_notes(notes_by_name: Mapping[str, Iterable[str]]) -> list[str]:
    """Return each note once, prefixed with the names that have it unless all do."""
    names_by_note = group_names((name, note) for name, notes in notes_by_name.items() for note in notes)
    return [
        note if len(names) == len(notes_by_name) else f"{join_names(names)}: {note}"
        for note, names in names_by_note.items()
    ]
