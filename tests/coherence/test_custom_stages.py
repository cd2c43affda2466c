"""A stage of a `Measure` may be a custom function."""

import dataclasses
import itertools
import statistics

import numpy as np
import pytest

import palmettopy
from palmettopy import InputError, Measure

from ..reference import CONFORMANCE

TOPICS = [words[:length] for words in palmettopy.read_topics(CONFORMANCE / "topics.txt")[:20] for length in (2, 5)]


def compute_cosine(u, v):
    norms = np.linalg.norm(u, axis=-1) * np.linalg.norm(v, axis=-1)
    return np.where(norms > 0, (u * v).sum(axis=-1) / norms, 0)


def segment_one_all(length):
    return [([slot], set(range(length)) - {slot}) for slot in range(length)]


@pytest.mark.parametrize(
    ("name", "stage"),
    [
        ("npmi", {"segmentation": lambda n: [([i], [j]) for i, j in itertools.permutations(range(n), 2)]}),
        ("npmi,segmentation=one_all", {"segmentation": segment_one_all}),
        ("c_v2", {"segmentation": segment_one_all}),
        ("uci", {"confirmation": lambda p: np.where(p.seen, np.log((p.j + 1e-12) / p.a / p.b), 0)}),
        ("c_v", {"similarity": compute_cosine}),
        ("c_p", {"aggregation": statistics.fmean}),
        ("umass,aggregation=median", {"aggregation": np.median}),
    ],
)
def test_custom_stage_matches_named_stage(name, stage, conformance_index):
    custom = dataclasses.replace(Measure.parse(name), name="", **stage)
    scores = conformance_index.score(TOPICS, [name, custom])
    np.testing.assert_allclose(scores[custom], scores[name], atol=1e-12)
    assert "<function" in str(scores.to_dict()["measures"][custom.label])
    explanations = [conformance_index.explain(TOPICS[1], measure) for measure in (custom, name)]
    np.testing.assert_allclose(*(each.without for each in explanations), atol=1e-12)
    assert "<function" in repr(explanations[0])


@pytest.mark.parametrize(
    "stage",
    [
        {"segmentation": lambda n: [(0, 1)]},
        {"segmentation": lambda n: [([0], [n])]},
        {"confirmation": lambda p: 1.0},
        {"similarity": lambda u, v: (u * v).sum()},
        {"aggregation": lambda values: values},
    ],
)
def test_custom_stage_with_wrong_shape_is_rejected(stage, conformance_index):
    with pytest.raises(InputError, match=next(iter(stage))):
        conformance_index.score(TOPICS, Measure(window=10, **stage))
