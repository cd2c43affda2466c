"""The hierarchical Dirichlet process, through tomotopy."""

from dataclasses import dataclass

import numpy as np

from index_builder.errors import import_extra

from .assigner import Assigner
from .base import Partition, Sample, TextClusterer, track_sweeps
from .partitions import resize_partition
from .sampling import expand_tokens

_MAX_INITIAL_TOPICS = 1000


@dataclass(eq=False, repr=False, kw_only=True)
class HDP(TextClusterer):
    """tomotopy's hierarchical Dirichlet process (Teh, Jordan, Beal and Blei, JASA 2006). It needs the extra `hdp`.

    The model chooses its number of topics, and a text's cluster is its largest topic. Past `max_clusters`, the small
    clusters join the large ones. `TextClusterer` has the common parameters and attributes.

    Args:
        alpha: The concentration of each text's Dirichlet process. A higher one gives a text more topics.
        gamma: The concentration of the corpus's Dirichlet process. A higher one gives more topics.
        beta: The prior count of each word in each topic.
        sweeps: The number of Gibbs sweeps over the tokens.

    >>> HDP(random_state=0).fit_predict([[9, 8, 0, 0], [8, 9, 0, 0], [0, 0, 9, 9]]).tolist()
    [0, 0, 1]
    """

    alpha: float = 0.1
    gamma: float = 0.1
    beta: float = 0.01
    sweeps: int = 100

    def _find_partition(self, sample: Sample) -> Partition:
        """Fit the model to `sample.counts`, of shape (texts, words). Return the labels, and the rule for new texts."""
        max_cluster_count = self.n_clusters or self.max_clusters
        tomotopy = import_extra("tomotopy", "hdp")
        model = tomotopy.HDPModel(
            initial_k=min(max_cluster_count, sample.counts.shape[0], _MAX_INITIAL_TOPICS),
            alpha=max(self.alpha, 1e-9),
            gamma=self.gamma,
            eta=self.beta,
            seed=int(sample.rng.integers(2**31)),
        )
        # Parallel arrays with one item for each token, sorted by text. tomotopy takes the word IDs as strings.
        text_ids, word_ids = expand_tokens(sample.counts)
        for text in np.split(word_ids.astype(str), np.flatnonzero(np.diff(text_ids)) + 1):
            model.add_doc(text.tolist())
        for _ in track_sweeps(self.sweeps, "HDP", self.progress):
            # With more workers, the same seed would not give the same topics.
            model.train(1, workers=1)
        labels = np.array([np.argmax(text.get_topic_dist()) for text in model.docs])
        if len(np.unique(labels)) > max_cluster_count:
            # The merged clusters are not the model's topics, so new texts are assigned from the labels alone.
            return Partition(resize_partition(sample.counts, labels, max_cluster_count, sample.rng))
        # P(word | topic), of shape (words, topics). tomotopy orders the words differently, and keeps deleted topics.
        probabilities = np.zeros((sample.counts.shape[1], model.k))
        model_word_ids = list(map(int, model.used_vocabs))
        for topic in filter(model.is_live_topic, range(model.k)):
            probabilities[model_word_ids, topic] = model.get_topic_word_dist(topic)
        # `from_admixture` builds a rule that infers a new text's topic counts under this prior, and takes the largest.
        token_counts = model.get_count_by_topics()
        topic_prior = model.alpha * token_counts / token_counts.sum()
        return Partition(labels, Assigner.from_admixture(probabilities, topic_prior))
