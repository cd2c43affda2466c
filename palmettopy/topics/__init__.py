"""Topic files and model objects to word lists."""

from typing import TYPE_CHECKING

import lazy_loader

if TYPE_CHECKING:
    from .collection import Topics as Topics
    from .reading import FORMATS as FORMATS
    from .reading import parse_topics as parse_topics
    from .reading import read_models as read_models
    from .reading import read_topics as read_topics
    from .sources import as_topics as as_topics

# Lazy imports: the file parsers compile many regular expressions, which callers with word lists do not need.
__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "collection": ["Topics"],
        "sources": ["as_topics"],
        "reading": ["FORMATS", "parse_topics", "read_models", "read_topics"],
    },
)
