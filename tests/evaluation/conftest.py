import pytest

import palmettopy
from tests.reference import CONFORMANCE, read_tsv

TEXTS = [
    *["The river flows into a lake of fresh water, past the city and its café"] * 40,
    *["The team lost a game, so the coach left the White House running"] * 30,
    *["Москва has a university, an e-mail address and a colour"] * 20,
    "The watter is a slip of the pen",
]


@pytest.fixture(scope="session")
def small_index(tmp_path_factory):
    return palmettopy.build_index(TEXTS, tmp_path_factory.mktemp("evaluation") / "small.idx", jobs=1)


@pytest.fixture(scope="session")
def java_rows():
    """Java's scores of the conformance topics that have ten words."""
    rows = [row | {"words": row["words"].split(" ")} for row in read_tsv(CONFORMANCE / "scores.tsv")]
    return [row for row in rows if len(row["words"]) == 10]
