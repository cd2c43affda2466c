"""Read files, downloads, data frames and iterables as documents.

`sources` lists the inputs, `partitioning` divides them among workers, and `splits` reads each part. For each file,
`streams` decodes the text, `detection` selects a reader, and `records` packs the reader's output into blocks.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .corpus import Corpus

__all__ = ["Corpus"]


def __getattr__(name: str) -> object:
    """Import `Corpus` lazily: every command imports `options`, and most need nothing else from this package."""
    if name != "Corpus":
        raise AttributeError(name)
    from .corpus import Corpus

    return Corpus
