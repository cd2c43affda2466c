import pytest

import palmettopy

from .support import TEXTS


@pytest.fixture(scope="package")
def small_index(tmp_path_factory):
    return palmettopy.build_index(TEXTS, tmp_path_factory.mktemp("api") / "small.idx")
