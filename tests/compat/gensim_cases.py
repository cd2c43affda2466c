"""Generated cases for gensim's `CoherenceModel`, and the values that real gensim gives for them.

A case takes a `CoherenceModel` class and a `Dictionary` class, so the same code runs gensim's and ours.
To record the values again, run `python -m tests.compat.gensim_cases` where gensim is installed.
"""

import json
import random
from functools import cache, partial
from types import SimpleNamespace

import numpy as np

import palmettopy

from ..reference import CONFORMANCE, DATA

RECORDING_PATH = DATA / "gensim-scores.json"
MEASURES = ["c_v", "c_uci", "c_npmi", "u_mass"]
TOKENS = ["a", "A", "b", "new york", "", "c", "é", "d", "e", "f"]
TEXTS = [line.split() for line in ["a b c a d", "b c e e", "a e f", "", "c d f g a b", "g"]]
CASED_TEXTS = [["Apple", "phone"], ["apple", "pie"]] * 2
CASED_TOPICS = [["apple", "phone"], ["Apple", "phone"]]
CONFORMANCE_TOPICS = [line.split() for line in (CONFORMANCE / "topics.txt").read_text("utf-8").lower().splitlines()[:2]]
CLASS_SEEDS = range(25)
INDEX_SEEDS = range(8)


class FakeDictionary(dict):
    """Maps ids to tokens, and has `token2id`. Like gensim's, it numbers each text's new tokens in sorted order."""

    def __init__(self, texts):
        super().__init__(enumerate(dict.fromkeys(token for text in texts for token in sorted(text))))
        self.token2id = {token: token_id for token_id, token in self.items()}


def make_bags(texts, dictionary):
    return [sorted({(dictionary.token2id[token], text.count(token)) for token in text}) for text in texts]


def generate_texts(rng, tokens):
    lengths = (rng.choice([0, 1, 2, 5, 12, 40]) for _ in range(rng.randint(1, 15)))
    return [*(rng.choices(tokens, range(len(tokens), 0, -1), k=length) for length in lengths), tokens[:2]]


def generate_topics(rng, words, topic_count):
    """Topics of any length from 1, with repeated words."""
    return [[*rng.choices(words, k=rng.choice([0, 1, 2, 4, 17])), "a"] for _ in range(topic_count)]


def generate_class_inputs(seed):
    """Texts, and keyword arguments for each measure. "absent" is in no dictionary, and "unseen" in no text."""
    rng = random.Random(seed)
    texts = generate_texts(rng, TOKENS)
    topics = generate_topics(rng, [*TOKENS, "absent", *["unseen"] * (seed % 2)], 5)
    return texts, [
        {
            "topics": topics,
            "coherence": name,
            "window_size": rng.choice([None, 1, 2, 3, 7]),
            "topn": rng.choice([3, 20]),
        }
        for name in MEASURES
    ]


def generate_index_inputs(seed):
    """Texts whose tokens an index's analysis leaves unchanged, and keyword arguments for each measure."""
    rng = random.Random(seed)
    texts = generate_texts(rng, list("abcdefgh"))
    topics = generate_topics(rng, [*"abcdefgh", "absent"], 6)
    return texts, [
        {
            "topics": topics,
            "coherence": name,
            "window_size": None if name == "u_mass" else rng.choice([1, 2, 3, 7, 110]),
        }
        for name in MEASURES
    ]


def run_class_case(seed, scorer_class, dictionary_class):
    texts, settings = generate_class_inputs(seed)
    dictionary = dictionary_class([*texts, ["unseen"]])
    results = {}
    for arguments in settings:
        scorer = scorer_class(texts=texts, dictionary=dictionary, processes=1, **arguments)
        results[f"{scorer.coherence} ids"] = np.concatenate(scorer.topics)
        results[f"{scorer.coherence} mean"] = scorer.get_coherence()
        results[scorer.coherence] = scorer.get_coherence_per_topic(with_std=True, with_support=True)
    return results


def score_texts(texts, settings, scorer_class, dictionary_class):
    create_scorer = partial(scorer_class, texts=texts, dictionary=dictionary_class(texts), processes=1)
    return {arguments["coherence"]: create_scorer(**arguments).get_coherence_per_topic() for arguments in settings}


def generate_truncated_inputs():
    """An unknown word is among the first `topn`, so the next word takes its position."""
    return TEXTS, [{"topics": [["a", "absent", *"bef"], [*"cdga"]], "coherence": name, "topn": 3} for name in MEASURES]


def run_conformance_case(scorer_class, dictionary_class):
    lines = [line for line in (CONFORMANCE / "corpus.txt").read_text("utf-8").split("\n") if line.strip()]
    with palmettopy.open_index(CONFORMANCE / "lucene" / "exact") as index:
        texts = index.tokenize(lines)
    settings = [{"topics": CONFORMANCE_TOPICS, "coherence": name} for name in MEASURES]
    return score_texts(texts, settings, scorer_class, dictionary_class)


def run_bag_of_words_case(scorer_class, dictionary_class):
    """Topics of ids, words or both. `texts` replaces a `corpus` that is empty or holds tokens."""
    dictionary = dictionary_class(TEXTS)
    create_scorer = partial(scorer_class, dictionary=dictionary, coherence="u_mass", processes=1)
    mixed_topics = [[0, 1, 2, 99], np.array([3, 4]), ["a", 1, 2], ["a", "b", 3]]
    bags = [*make_bags(TEXTS, dictionary), [(0, 0.5), (1, 0)]]
    float_ids = np.array([[0.0, 1.0, 4.0]])
    scorers = {
        "bags": create_scorer(topics=mixed_topics, corpus=bags, texts=TEXTS[:2]),
        "empty corpus": create_scorer(topics=float_ids, corpus=[], texts=TEXTS),
        "corpus of tokens": create_scorer(topics=float_ids, corpus=TEXTS, texts=TEXTS),
    }
    return {name: scorer.get_coherence_per_topic(with_support=True) for name, scorer in scorers.items()}


def run_model_case(topn, scorer_class, dictionary_class):
    """Models are compared, then attributes are set. No weights are equal: NumPy's order of ties depends on the CPU."""
    rng = random.Random(topn)
    words = [f"w{number}" for number in range(40)]
    texts = [rng.choices(words[start : start + 12], k=8) for start in range(0, 36, 2)]
    dictionary = dictionary_class(texts)
    weights = np.array([[rng.random() - 0.5 for _ in dictionary] for _ in range(5)])
    models = [SimpleNamespace(get_topics=rows.copy, id2word=dictionary) for rows in (weights[:3], weights[3:])]

    scorer = scorer_class.for_models(models, dictionary, topn, texts=texts, processes=1, coherence="c_npmi")
    results = {
        "topn": scorer.topn,
        "compared": np.hstack([[*row, mean] for row, mean in scorer.compare_models(models)]),
    }
    scorer = scorer_class(model=models[0], texts=texts, topn=topn, processes=1)
    changes = [("topn", 3), ("topn", 14), ("model", models[1]), ("topics", [words[:5]]), ("topics", None)]
    for step, (attribute, value) in enumerate(changes):
        setattr(scorer, attribute, value)
        results[f"ids after step {step}"] = np.concatenate(scorer.topics)
    return results


def run_plain_id2word_case(scorer_class, dictionary_class):
    """The model's `id2word` is a dict. With one, gensim computes only `u_mass`, from bags of words."""
    weights = np.array([[0.4, 0.3, 0.2, 0.1], [0.1, 0.4, 0.2, 0.3]])
    model = SimpleNamespace(get_topics=weights.copy, id2word=dict(enumerate(["river", "lake", "game", "team"])))
    bags = [[(0, 2), (1, 1)], [(2, 1), (3, 2)], [(0, 1), (3, 1)]]
    scorer = scorer_class(model=model, corpus=bags, coherence="u_mass", topn=3)
    return {"ids": scorer.topics, "u_mass": scorer.get_coherence_per_topic()}


CASES = {
    **{f"class {seed}": partial(run_class_case, seed) for seed in CLASS_SEEDS},
    **{f"index {seed}": partial(score_texts, *generate_index_inputs(seed)) for seed in INDEX_SEEDS},
    **{f"models {topn}": partial(run_model_case, topn) for topn in (2, 4, 9, 10, 12, 30)},
    "bags of words": run_bag_of_words_case,
    "plain id2word": run_plain_id2word_case,
    "truncated": partial(score_texts, *generate_truncated_inputs()),
    "conformance": run_conformance_case,
    "letter case": partial(score_texts, CASED_TEXTS, [{"topics": CASED_TOPICS, "coherence": "c_npmi"}]),
}


@cache
def load_recording():
    return json.loads(RECORDING_PATH.read_text("utf-8"))


def write_recording():
    from gensim.corpora import Dictionary
    from gensim.models import CoherenceModel

    lines = []
    for name, run_case in CASES.items():
        results = {key: np.round(values, 12).tolist() for key, values in run_case(CoherenceModel, Dictionary).items()}
        lines.append(f"{json.dumps(name)}:{json.dumps(results, separators=(',', ':'))}")
    RECORDING_PATH.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


if __name__ == "__main__":
    write_recording()
