"""Cluster short texts, and evaluate clusters or topic proportions against known labels. See docs/clustering.md."""

import importlib.util

import lazy_loader

from index_builder.errors import import_extra

# Importing scikit-learn is slow and `score_clusters` does not need it, so only its presence is checked here.
if not importlib.util.find_spec("sklearn"):
    import_extra("sklearn", "cluster")

# The public names are listed in __init__.pyi. Each is imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
