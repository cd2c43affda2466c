"""The Dirichlet multinomial mixture, which has one topic per text.

`TextClusterer.fit` calls `_find_partition` with the deduplicated texts' word counts. It returns their labels and an
`Assigner`, the fitted rule for new texts. `_topic_count` is `n_clusters`, or else `max_clusters`.
"""

from dataclasses import dataclass

from .assigner import Assigner
from .base import Partition, Sample, TextClusterer, track_sweeps
from .mixture_sampler import MixtureSampler


@dataclass(eq=False, repr=False, kw_only=True)
class GSDMM(TextClusterer):
    """The Dirichlet multinomial mixture, by collapsed Gibbs sampling (Yin and Wang, KDD 2014).

    Most of the `max_clusters` clusters become empty. `TextClusterer` has the common parameters and attributes.

    Args:
        alpha: The prior count of texts in each cluster. A larger one makes an empty cluster more probable.
        beta: The prior count of each word in each cluster. A smaller one gives more clusters.
        sweeps: The number of Gibbs sweeps over the texts.

    >>> GSDMM(random_state=0).fit_predict([[3, 2, 0, 0], [2, 3, 0, 0], [0, 0, 3, 3]]).tolist()
    [0, 0, 1]
    """

    alpha: float = 0.1
    beta: float = 0.1
    sweeps: int = 30

    def _find_partition(self, sample: Sample) -> Partition:
        cluster_count = min(self._topic_count, sample.counts.shape[0])
        # `sample.counts` is (texts, words). The sampler starts from random labels, and a sweep redraws each once.
        sampler = MixtureSampler(sample.counts, cluster_count, self.alpha, self.beta, sample.rng)
        for _ in track_sweeps(self.sweeps, "GSDMM", self.progress):
            sampler.sweep()
        return Partition(sampler.labels, Assigner.from_mixture(sample.counts, sampler.labels, self.beta))
