"""The table of named measures. This module does not import NumPy, since help texts use it."""

from typing import Any, NamedTuple

from index_builder.errors import make_unknown_name_error


class NamedMeasure(NamedTuple):
    """The other names of a measure, and the arguments of its `Measure`."""

    aliases: list[str]
    window: int | None
    segmentation: str
    confirmation: str
    other_settings: dict[str, Any]


NAMED_MEASURES = {
    # Röder, Both and Hinneburg (WSDM 2015) found these two, and chose the windows of the next three.
    "c_v": NamedMeasure(["cv"], 110, "one_set", "npmi", {"similarity": "cosine"}),
    "c_p": NamedMeasure(["cp"], 70, "one_preceding", "fitelson", {}),
    # Aletras and Stevenson (IWCS 2013).
    "c_a": NamedMeasure(["ca"], 5, "one_one", "npmi", {"model": "context", "similarity": "cosine"}),
    # Newman, Lau, Grieser and Baldwin (NAACL 2010).
    "uci": NamedMeasure(["c_uci"], 10, "one_one", "pmi", {}),
    # Aletras and Stevenson (IWCS 2013); Lau, Newman and Baldwin (EACL 2014).
    "npmi": NamedMeasure(["c_npmi"], 10, "one_one", "npmi", {}),
    # Mimno, Wallach, Talley, Leenders and McCallum (EMNLP 2011).
    "umass": NamedMeasure(["u_mass", "c_umass"], None, "one_preceding", "log_conditional", {"model": "document"}),
    # Java Palmetto's variant of C_V.
    "c_v2": NamedMeasure(["cv2"], 110, "one_all", "npmi", {"similarity": "cosine"}),
    # palmettopy's measure (docs/measures.md): a logistic function of smoothed NPMI, then a rank-weighted mean of each
    # word's median. The formula handles low and zero counts itself, and an unknown `new_york` is read as a phrase.
    "c_r": NamedMeasure(
        ["cr"],
        250,
        "one_one",
        "association",
        {"aggregation": "by_word", "min_count": 0, "zero_rule": False, "split_unknown": True},
    ),
}
PALMETTO_MEASURES = ("c_v", "c_p", "c_a", "uci", "npmi", "umass")
NATIVE_MEASURES = ("c_r",)
CANONICAL_NAMES = {alias: name for name, row in NAMED_MEASURES.items() for alias in (name, *row.aliases)}


def get_canonical_name(name: str) -> str:
    """Return the key in `NAMED_MEASURES` for a name or alias in any letter case: `CV` gives `c_v`."""
    try:
        return CANONICAL_NAMES[name.strip().lower()]
    except KeyError:
        raise make_unknown_name_error("measure", name, NAMED_MEASURES) from None
