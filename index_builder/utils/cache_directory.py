"""The directory for cached files, such as compiled kernels."""

import os
from pathlib import Path

import platformdirs


def get_cache_directory() -> Path:
    return Path(
        os.environ.get("PALMETTO_CACHE_DIR") or platformdirs.user_cache_dir("palmettopy", appauthor=False)
    ).absolute()
