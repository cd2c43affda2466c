import csv
import itertools

import pytest

import palmettopy


@pytest.fixture
def build_table_index(tmp_path):
    """Return a function that indexes columns of strings through a CSV file. All but `text` become metadata."""
    paths = (tmp_path / f"table{number}.csv" for number in itertools.count())

    def build(text=None, options=None, **fields):
        path = next(paths)
        texts = text or ["river lake"] * len(next(iter(fields.values())))
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([["text", *fields], *zip(texts, *fields.values(), strict=True)])
        return palmettopy.build_index(path, path.with_suffix(".idx"), metadata_fields=list(fields), **options or {})

    return build
