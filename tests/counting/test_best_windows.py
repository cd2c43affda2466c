"""The best windows equal those of a brute-force search over token lists."""

import random

import numpy as np
import pytest

import palmettopy
from palmettopy.counting import best_windows

from ..reference import CONFORMANCE


def list_matches(tokens, slots, positions):
    return [
        (position, slot)
        for position in positions
        for slot, phrase in enumerate(slots)
        if tuple(tokens[position : position + len(phrase)]) == phrase
    ]


def rank_by_brute_force(documents, slots, costs, window_size):
    """Return (missing words, span, cost, document, first position) of each document's best span, best first."""
    ranking = []
    for document, tokens in enumerate(documents):
        matches = list_matches(tokens, slots, range(len(tokens)))
        candidates = []
        for first, _ in matches:
            for last, _ in matches:
                if 0 <= last - first < window_size:
                    matched = {slot for position, slot in matches if first <= position <= last}
                    cost = sum(costs[slot] for slot in matched)
                    candidates.append((len(slots) - len(matched), last - first + 1, cost, document, first))
        if candidates:
            ranking.append(min(candidates))
    return sorted(ranking)


def assert_windows_match_reference(store, documents, slots, costs, window_size, top):
    windows = best_windows.find_best_windows(store, slots, np.array(costs, np.int64), window_size, top)
    expected = rank_by_brute_force(documents, slots, costs, window_size)[:top]
    assert [(*divmod(window.rank, 2**32), window.cost, window.document) for window in windows] == [
        row[:4] for row in expected
    ]
    for window, (_, span, _, document, first) in zip(windows, expected, strict=True):
        tokens = documents[document]
        assert window.document_length == len(tokens)
        assert len(window.positions) == min(window_size, len(tokens))
        assert 0 <= window.positions.start <= first <= first + span <= window.positions.stop <= len(tokens)
        assert window.matches == list_matches(tokens, slots, window.positions)


@pytest.mark.slow
@pytest.mark.parametrize("batch_size", [16, 1 << 19])
@pytest.mark.parametrize("store", ["native", "whoosh"])
def test_find_best_windows_matches_reference(store, batch_size, tmp_path, monkeypatch):
    monkeypatch.setattr(best_windows, "POSTINGS_BATCH_SIZE", batch_size)
    rng = random.Random(0)
    documents = [rng.choices("abcdefgh", range(1, 9), k=rng.randint(1, 25)) for _ in range(50)]
    index = palmettopy.build_index(documents, tmp_path / "idx", store=store, shard_size=500, jobs=1)
    assert len(index.store.segments) > 1
    phrases = [*zip("abcdefz", strict=True), ("f", "g"), ("f", "g", "h"), ("h", "h")]
    for _ in range(40):
        slots = rng.sample(phrases, rng.randint(1, 6))
        costs = [rng.randint(0, 3) for _ in slots]
        window_size = rng.choice([1, 2, 3, 5, 10, 10**20])
        assert_windows_match_reference(index.store, documents, slots, costs, window_size, rng.choice([1, 3, 100]))


def test_find_best_windows_on_lucene_equals_native(conformance_index):
    """Lucene's merges reordered the documents, so their numbers are not compared."""

    def list_windows(store):
        windows = best_windows.find_best_windows(store, [("river",), ("lake",), ("coach",)], np.arange(3), 20, 2000)
        return sorted((window.rank, window.cost, window.positions.start, window.matches) for window in windows)

    expected = list_windows(conformance_index.store)
    assert len(expected) > 100
    assert list_windows(palmettopy.open_index(CONFORMANCE / "lucene" / "exact").store) == expected


def test_find_best_windows_includes_out_of_range_positions():
    exact, loose = (palmettopy.open_index(CONFORMANCE / "lucene" / name).store for name in ("exact", "loose"))
    arguments = ([("river",), ("the",)], np.zeros(2, np.int64), 3, 2000)
    expected = best_windows.find_best_windows(exact, *arguments)
    windows = best_windows.find_best_windows(loose, *arguments)
    assert [window[:3] for window in windows] == [window[:3] for window in expected]
    assert all(len({slot for _, slot in window.matches}) == 2 - (window.rank >> 32) for window in windows)
