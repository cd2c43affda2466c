"""The names of the corpus formats, and the options for reading them. `--help` imports this module."""

import codecs
import dataclasses
from collections.abc import Iterable

from ..errors import InputError, make_unknown_name_error

FORMATS = (
    "lines",
    "files",
    "jsonl",
    "json",
    "csv",
    "tsv",
    "tsv-unquoted",
    "parquet",
    "excel",
    "mediawiki",
    "cirrussearch",
    "wikiextractor",
)
DEFAULT_FIELD = "text"


@dataclasses.dataclass(frozen=True)
class FieldSelection:
    """What an index stores about each document, beside its terms."""

    id_field: str | None = None
    metadata_fields: tuple[str, ...] = ()
    store_text: bool = False
    optional_fields: tuple[str, ...] = ()
    """The fields that the corpus may lack, because they are an existing index's and the user has not named them."""

    @classmethod
    def from_arguments(
        cls, id_field: str | int | None, metadata_fields: Iterable[str | int] | str | int | None, store_text: bool
    ) -> "FieldSelection":
        """Validate and normalize the user's arguments."""
        if isinstance(metadata_fields, str | int):
            metadata_fields = [metadata_fields]
        names = () if metadata_fields is None else tuple(dict.fromkeys(map(str, metadata_fields)))
        selection = cls(None if id_field is None else str(id_field), names, store_text)
        if "" in selection.options_by_field:
            raise InputError(f"{selection.options_by_field['']} is empty. Give a field's name or a column's number.")
        return selection

    def with_overrides(self, requested: "FieldSelection", store_text: bool | None) -> "FieldSelection":
        """Return the selection for appending to an index that has this one. Its fields stay, as optional ones."""
        return FieldSelection(
            requested.id_field or self.id_field,
            tuple(dict.fromkeys(self.metadata_fields + requested.metadata_fields)),
            self.store_text if store_text is None else store_text,
            tuple(name for name in self.options_by_field if name not in requested.options_by_field),
        )

    @property
    def options_by_field(self) -> dict[str, str]:
        """Each selected field, with the name of its option for error messages."""
        options = dict.fromkeys(self.metadata_fields, "--metadata-field (metadata_fields)")
        return options if self.id_field is None else {self.id_field: "--id-field (id_field)", **options}

    @property
    def required_fields(self) -> list[str]:
        return [name for name in self.options_by_field if name not in self.optional_fields]


@dataclasses.dataclass(frozen=True)
class ReadOptions:
    """How to parse the corpus files. `field` names the text's field or column, and a `format` of None is detected."""

    format: str | None
    field: str | None
    encoding: str
    skip_bad: bool | None
    """Whether to skip unparsable rows. None if the caller has no such option, so that errors do not suggest it."""
    selection: FieldSelection
    detected_formats: set[str] = dataclasses.field(default_factory=set, repr=False, compare=False)
    """The description of each reader that this process has selected."""

    @classmethod
    def from_arguments(
        cls,
        format: str | None,
        field: str | int | None,
        encoding: str | None,
        skip_bad: bool | None,
        selection: FieldSelection,
    ) -> "ReadOptions":
        """Validate and normalize the user's arguments."""
        if format is not None and format not in FORMATS:
            raise make_unknown_name_error("corpus format", format, FORMATS)
        try:
            "a".encode(encoding or "utf-8")  # Unlike `codecs.lookup`, this rejects codecs that are not for text.
        except LookupError:
            raise InputError(f"Unknown encoding {encoding!r}. Use a name such as utf-8, cp1252 or utf-16.") from None
        encoding = codecs.lookup(encoding or "utf-8").name.removesuffix("-sig")
        return cls(format, None if field is None else str(field), encoding, skip_bad, selection)
