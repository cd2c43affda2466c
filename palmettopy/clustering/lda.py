"""LDA by online variational inference. A text has several topics, of which the largest is its cluster.

`TextClusterer.fit` calls `_find_partition` with the deduplicated texts' word counts. It returns their labels and an
`Assigner`, the fitted rule for new texts. `_topic_count` is `n_clusters`, or else `max_clusters`.
"""

from dataclasses import dataclass
from typing import Any

from sklearn.decomposition import LatentDirichletAllocation
from sklearn.preprocessing import normalize

from .assigner import Assigner
from .base import Partition, Sample, TextClusterer, track_sweeps
from .sampling import check_matrix_size


@dataclass(eq=False, repr=False, kw_only=True)
class OnlineLDA(TextClusterer):
    """scikit-learn's online LDA (Hoffman, Blei and Bach, NIPS 2010), which is `model_` once fitted.

    It has `max_clusters` topics. `TextClusterer` has the common parameters and attributes.

    Args:
        passes: The number of passes over the texts.

    >>> model = OnlineLDA(2, random_state=0).fit([[9, 8, 0, 0], [8, 9, 0, 0], [0, 0, 9, 9]])
    >>> model.labels_.tolist(), model.transform([[1, 1, 0, 0]]).shape
    ([0, 0, 1], (1, 2))
    """

    passes: int = 10

    def _find_partition(self, sample: Sample) -> Partition:
        counts = sample.counts
        # `counts` is (texts, words). Reject a dense (words, topics) matrix that would need too much memory.
        check_matrix_size(counts.shape[1], self._topic_count)
        self.model_ = LatentDirichletAllocation(
            self._topic_count, total_samples=counts.shape[0], random_state=int(sample.rng.integers(2**32))
        )
        for _ in track_sweeps(self.passes, "LDA", self.progress):
            # Online learning takes each batch for a random sample, and files are often sorted by subject.
            self.model_.partial_fit(counts[sample.rng.permutation(counts.shape[0])])
        # It takes P(word | topic) as (words, topics), and assigns a text to the topic with the most expected tokens.
        assigner = Assigner.from_admixture(normalize(self.model_.components_, "l1").T, self.model_.doc_topic_prior_)
        return Partition(self.model_.transform(counts).argmax(axis=1), assigner)

    def transform(self, X: Any) -> Any:
        """Return each text's topic proportions. The columns are the topics of `model_`, not the clusters."""
        # This drops the columns of words that only duplicates had, which the model was fitted without.
        counts = self._select_model_words(X)
        return self.model_.transform(counts)
