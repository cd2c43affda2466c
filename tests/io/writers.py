"""A writer for each table format, for round-trip tests. Each takes columns by name and returns the file's bytes."""

import csv
import gzip
import io
import json

import openpyxl
import polars as pl
from hypothesis import HealthCheck, settings

quick_settings = settings(
    derandomize=True, database=None, deadline=None, max_examples=20, suppress_health_check=list(HealthCheck)
)


def get_rows(columns):
    return [list(columns), *zip(*columns.values(), strict=True)]


def write_csv(columns, encoding="utf-8", title="", **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(get_rows(columns))
    return (title + text.getvalue()).encode(encoding)


def write_json_lines(columns):
    header, *rows = get_rows(columns)
    return "".join(json.dumps(dict(zip(header, row, strict=True))) + "\n" for row in rows).encode()


def write_parquet(columns):
    file = io.BytesIO()
    pl.DataFrame(columns).write_parquet(file)
    return file.getvalue()


def write_workbook(columns):
    book = openpyxl.Workbook()
    for row in get_rows(columns):
        book.active.append(row)
    hidden = book.create_sheet("lookup")
    hidden.append(["not", "data"])
    hidden.sheet_state = "hidden"
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


WRITERS = {
    "csv": write_csv,
    "csv-quoted-with-title": lambda columns: write_csv(columns, title="Export of 2024\n\n", quoting=csv.QUOTE_ALL),
    "semicolons-with-bom": lambda columns: write_csv(columns, "utf-8-sig", delimiter=";"),
    "tsv-utf-16": lambda columns: write_csv(columns, "utf-16", delimiter="\t"),
    "csv-gzip": lambda columns: gzip.compress(write_csv(columns)),
    "json-lines": write_json_lines,
    "parquet": write_parquet,
    "workbook": write_workbook,
}
