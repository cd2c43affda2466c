"""Descriptions of the named measures for the web page, and the verdict for a score of c_r.

c_r is palmettopy's own measure. A verdict is the label of a range of its scores: coherent, mixed or poor.
"""

from typing import NamedTuple


class Description(NamedTuple):
    """What a measure computes, its range and when to use it. Every measure is higher for a more coherent topic."""

    what: str
    range: str
    use: str


DESCRIPTIONS = {
    "c_r": Description(
        "How many words co-occur with most of the others within up to 250 tokens. The first words count most.",
        "0 to 1",
        "Use it to judge or rank topics: in our tests it follows people's ratings best. It is palmettopy's own.",
    ),
    "c_v": Description(
        "How similar each word's co-occurrences are to those of the whole topic, within up to 110 tokens.",
        "−1 to 1, mostly above 0",
        "Use it beside papers that report it, and with their tool's numbers: gensim's and Palmetto's differ.",
    ),
    "c_p": Description(
        "How much likelier each word is when an earlier word of the topic is nearby (up to 70 tokens) than otherwise.",
        "−1 to 1, where 0 is chance",
        "Use it as a second opinion from Palmetto. It depends on the order of the words.",
    ),
    "c_a": Description(
        "How similar the co-occurrences of each two words are, within 5 tokens.",
        "−1 to 1",
        "Use it only beside papers that report it: it follows people's ratings poorly.",
    ),
    "uci": Description(
        "How much more often than by chance each two words co-occur within up to 10 tokens, as a logarithm (PMI).",
        "unbounded, where 0 is chance",
        "Use it beside papers that report it. Otherwise prefer npmi, which favours rare words less.",
    ),
    "npmi": Description(
        "How much more often than by chance each two words co-occur within up to 10 tokens, scaled to a fixed range.",
        "−1 to 1, where 0 is chance",
        "Use it to report a model, as many papers do. It needs a large reference corpus, since such close "
        "co-occurrences are rare.",
    ),
    "umass": Description(
        "How likely each word is in the documents that hold an earlier word of the topic, as a logarithm.",
        "−27.6 to 0",
        "Use it on the corpus that the model was trained on. In Java's modes, unknown words raise it.",
    ),
    "c_v2": Description(
        "As c_v, but each word is compared with the rest of the topic, without itself.",
        "−1 to 1",
        "Use it only beside numbers from Palmetto's variant of that name.",
    ),
}


class Band(NamedTuple):
    """The scores of c_r from the lower bound `least` up to the next band, and how people rated such topics."""

    verdict: str
    least: float
    meaning: str


VERDICT_MEASURE = "c_r"
# scripts/verdict_bands.py derives these from people's ratings, and docs/page.md has its results.
BANDS = (
    Band("coherent", 0.65, "People rated most such topics at least 2.5, on a scale from 1 to 3."),
    Band("mixed", 0.3, "People rated such topics between 2 and 2.5 on average, but they vary widely."),
    Band("poor", 0.0, "People rated most such topics under 2."),
)
# On a smaller reference corpus, so many good topics score low that the verdicts need a warning.
MIN_TOKENS_FOR_VERDICTS = 10_000_000


def get_verdict(score: float) -> str | None:
    """Return the verdict of the band that contains a `score` of c_r, or None for NaN.

    >>> get_verdict(0.93), get_verdict(0.12), get_verdict(float("nan"))
    ('coherent', 'poor', None)
    """
    return next((band.verdict for band in BANDS if score >= band.least), None)
