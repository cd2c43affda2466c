"""Run the tests of the kernels with bounds checks: `python -m tests.checked [PYTEST OPTIONS]`."""

import os
import subprocess
import sys

from .reference import ROOT

# The quick tests that exercise the kernels in each path. tests/jit fails if a kernel has no row here.
TESTS = {
    "index_builder/corpus/wikipedia/wikitext.py": ["tests/corpus/test_wikipedia.py"],
    "index_builder/indexer/": [
        "tests/indexer/test_merge.py",
        "tests/stores/test_native_store.py",
        "tests/indexer/test_in_memory.py",
    ],
    "index_builder/stores/": [
        "tests/stores/test_filtered_store.py",
        "tests/stores/test_native_store.py",
        "tests/indexer/test_in_memory.py",
        "tests/stores/lucene",
        "tests/stores/whoosh",
    ],
    "palmettopy/counting/": [
        "tests/counting/test_counting.py",
        "tests/counting/test_best_windows.py",
        "tests/counting/test_interval_join.py::test_matrix_counts_match_reference",
        "tests/counting/test_interval_join.py::test_matrix_supports_positions_and_counts_past_32_bits",
        "tests/vocabulary/test_listing.py::test_vocabulary_is_equal_across_stores",
    ],
    "palmettopy/clustering/": [
        "tests/clustering/test_duplicates.py::test_find_leaders_equals_brute_force",
        "tests/clustering/test_samplers.py::test_mixture_sampler_equals_reference_at_any_text_length",
        "tests/clustering/test_fitting.py::test_cluster_texts_separates_subjects_and_keeps_empty_rows",
    ],
}

if __name__ == "__main__":
    tests = dict.fromkeys(test for row in TESTS.values() for test in row)
    command = [sys.executable, "-m", "pytest", *tests, *sys.argv[1:]]
    sys.exit(subprocess.call(command, cwd=ROOT, env={**os.environ, "PALMETTO_JIT": "checked"}))
