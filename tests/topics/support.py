"""A tiny corpus to train models on, and a fake PyTorch tensor."""

import random

import numpy as np

_random = random.Random(0)
TEXTS = [_random.choices([f"{stem}{n}" for n in range(12)], range(12, 0, -1), k=20) for stem in "ab" * 20]


def make_gensim_corpus(texts=TEXTS):
    from gensim.corpora import Dictionary

    dictionary = Dictionary(texts)
    return dictionary, [dictionary.doc2bow(text) for text in texts]


class Tensor:
    """Like PyTorch's, it converts to an array only after `detach()`."""

    ndim = 2

    def __init__(self, values, requires_grad=True):
        self.values = values
        self.requires_grad = requires_grad

    def detach(self):
        return Tensor(self.values, requires_grad=False)

    def cpu(self):
        return self

    to_dense = double = cpu

    def numpy(self, *_, **__):
        if self.requires_grad:
            raise RuntimeError("Can't call numpy() on Tensor that requires grad.")
        return np.asarray(self.values)

    __array__ = numpy
