"""Topic coherence on an index of your reference corpus, with Java Palmetto's or gensim's numbers if you ask for them.

>>> index = palmettopy.build_index("corpus.txt", "my.idx")
>>> index.coherence(["river", "lake", "water"], "c_v") > 0.9
True
"""

import lazy_loader

__version__ = "5.0.0"

# The public names are listed in __init__.pyi. Each is imported on first use, so a command loads only what it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
