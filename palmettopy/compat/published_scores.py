"""Values that others published from Palmetto's official Wikipedia index. We have confirmed none of them."""

from typing import NamedTuple

from index_builder.errors import PalmettoError

from ..api.index import Index
from ..fastcoherence import compute_coherence_from_counts
from ..rendering.table import Table

_FAST = "get_coherence_fast"
_CAKE = "cake apple banana cherry chocolate"
_REGISTERS = "db bh mov mp cs si mf m4 mx mj"


class PublishedScore(NamedTuple):
    """A published score. `value` is a string, which keeps the number of published digits."""

    words: str
    measure: str
    compat: str | None
    """The release of Java Palmetto, for a measure whose value depends on it."""
    value: str
    source: str

    def is_close_to(self, value: float) -> bool:
        """Return whether `value` matches to the last published digit, or to 1e-9."""
        decimals = len(self.value.partition(".")[2])
        return abs(value - float(self.value)) <= max(0.5 * 10**-decimals, 1e-9)


PUBLISHED_SCORES = [
    PublishedScore(_CAKE, "c_v", "0.1.0", "0.5678879445677241", "palmettopy 3.3's tests"),
    PublishedScore(_CAKE, "c_a", "0.1.0", "0.3935764856640539", "Palmetto's tracker, 51"),
    PublishedScore(_CAKE, _FAST, None, "1779.6591356383024", "palmettopy 3.3's tests"),
    PublishedScore(
        "company sell corporation own acquire purchase buy business sale owner",
        "c_v",
        "0.1.0",
        "0.52072",
        "Palmetto's tracker, 13",
    ),
    PublishedScore(_REGISTERS, "uci", None, "-7.432080077660484", "Palmetto's tracker, 12"),
    PublishedScore(_REGISTERS, "umass", None, "-8.11957747860957", "Palmetto's tracker, 12"),
    PublishedScore("one would get go say think make time know like", "uci", None, "0.78224", "Palmetto's tracker, 36"),
]


def compare_with_published(index: Index) -> Table:
    """Tabulate each published score and the score on `index`."""
    rows = []
    for row in PUBLISHED_SCORES:
        try:
            value = _compute_score(index, row)
            actual = repr(value)
            agrees = "yes" if row.is_close_to(value) else "no"
        except PalmettoError:
            actual = "cannot be computed"
            agrees = "no"
        rows.append([f"{row.measure} {row.compat or ''}".strip(), row.value, actual, agrees, row.source, row.words])
    return Table(["measure", "published", "this index", "agrees", "source", "words"], rows)


def _compute_score(index: Index, row: PublishedScore) -> float:
    if row.measure == _FAST:
        # The client's `get_coherence_fast`: the sum of P(a, b) / (P(a) · P(b)) over the pairs of known words, including
        # a = b. `matrix` is (words, words) joint document frequencies, and `documents` the index's document count.
        return compute_coherence_from_counts(index.counts(row.words).matrix.tolist(), index.documents)
    return index.coherence(row.words, row.measure, compat=row.compat, warn=False)
