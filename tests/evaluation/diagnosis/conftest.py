import random

import pytest

import palmettopy

from .support import FILLER, SUBJECTS


@pytest.fixture(scope="session")
def subject_index(tmp_path_factory):
    """Each document has words of one subject, among independent filler words whose frequencies vary widely."""
    rng = random.Random(0)
    weights = [1 / (rank + 40) for rank in range(len(FILLER))]
    texts = [rng.choices(rng.choice(SUBJECTS), k=12) + rng.choices(FILLER, weights, k=38) for _ in range(1500)]
    return palmettopy.build_index(texts, tmp_path_factory.mktemp("diagnosis") / "subjects.idx", jobs=1)
