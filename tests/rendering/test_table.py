"""The table renderers, on plain data."""

import json
import math

import numpy as np
from markdown_it import MarkdownIt

from palmettopy.rendering.latex import render_latex
from palmettopy.rendering.markdown import render_markdown
from palmettopy.rendering.table import MarkedValue, Table, get_display_width, to_json_data, truncate_text

TABLE = Table(
    ["model", "runs", "wiki:c_v"],
    [["河川", 1200, MarkedValue("0.51", "†?", bold=True)], ["a|b", None, MarkedValue("0.4", "")]],
)


def test_to_text_aligns_wide_characters_and_marks():
    assert TABLE.to_text().splitlines() == [
        "model   runs  wiki:c_v",
        "河川   1,200      0.51^†?",
        "a|b                0.4",
    ]


def test_to_text_repeats_key_columns_in_each_block():
    blocks = TABLE.to_text(width=15).split("\n\n")
    assert [block.splitlines()[0].split() for block in blocks] == [["model", "runs"], ["model", "wiki:c_v"]]


def test_to_text_without_rows_is_the_header():
    assert Table(["word", "count"], []).to_text() == "word  count"


def test_to_csv_escapes_formulas_and_leaves_nan_empty():
    assert Table(["word", "value"], [["=1", math.nan], ["\x1b", -0.5]]).to_csv() == "word,value\n'=1,\n\\x1b,-0.5\n"


def test_render_markdown_escapes_pipes_and_bolds_values():
    page = MarkdownIt("commonmark").enable("table").render(render_markdown(TABLE, ["*note*"]))
    for fragment in ("<td>a|b</td>", "<strong>0.51</strong>†?", "<p>*note*</p>"):
        assert fragment in page


def test_render_latex_groups_columns_and_places_marks():
    lines = render_latex(TABLE, ["", "", "wiki"], [1, 1], "5%").splitlines()
    assert r"\caption{5\%}" in lines
    assert lines[lines.index(r"\toprule") + 1 : lines.index(r"\bottomrule")] == [
        r"\multicolumn{2}{c}{} & \multicolumn{1}{c}{wiki} \\",
        r"\cmidrule(lr){3-3}",
        r"model & runs & c\_v \\",
        r"\midrule",
        r"河川 & 1,200 & $\mathbf{0.51}$\rlap{$^\dagger_{?}$} \\",
        r"\midrule",
        r"a\textbar{}b &  & $0.4$ \\",
    ]


def test_truncate_text_fits_the_display_width():
    assert truncate_text("river lake water", 12) == "river lake …"
    assert get_display_width(truncate_text("河" * 20, 9)) <= 9


def test_to_json_data_replaces_non_finite_floats():
    data = {"array": np.array([[1.5, np.nan]]), "pair": (math.inf, np.int64(2)), "flag": np.True_}
    assert json.dumps(to_json_data(data)) == '{"array": [[1.5, null]], "pair": [null, 2], "flag": true}'
