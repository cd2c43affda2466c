"""The topic-word matrix of a scikit-learn estimator, alone or at the end of a Pipeline."""

from collections.abc import Iterator
from typing import Any

from index_builder.errors import InputError

from .matrices import TopicWordMatrix, is_vocabulary


def iter_steps(model: Any) -> Iterator[Any]:
    """Yield the estimators that the data passes through, flattening pipelines and parameter searches."""
    if hasattr(model, "best_estimator_"):
        yield from iter_steps(model.best_estimator_)
    elif hasattr(model, "cv_results_"):
        raise InputError("the search kept no model. Fit it with refit=True.")
    elif hasattr(model, "named_steps"):
        for _, step in model.steps:
            yield from iter_steps(step)
    elif model not in (None, "passthrough"):
        yield model


def find_weights_attribute(step: Any) -> str | None:
    """Return the name of the attribute that holds the estimator's topic-word matrix, if it has one."""
    if hasattr(step, "core_sample_indices_"):  # DBSCAN's components_ are its core samples.
        return None
    return next((name for name in ("components_", "cluster_centers_") if hasattr(step, name)), None)


def extract_matrix(steps: list[Any], attribute: str) -> TopicWordMatrix:
    """Return the last step's `attribute` over the vocabulary of the last vectorizer, or of the input data frame."""
    *transformers, model = steps
    names = getattr(steps[0], "feature_names_in_", None)
    # `is_vocabulary` is false for None, and for generated names such as `x0`, `x1`.
    vocabulary = names if is_vocabulary(names) else None
    inverted_steps: list[Any] = []  # The feature selectors, the first dimensionality reduction, and all steps after it.
    is_reduced = False
    for step in transformers:
        # A ColumnTransformer or FeatureUnion mixes words with other features, so it has no vocabulary.
        if any(hasattr(step, name) for name in ("vocabulary_", "transformers_", "transformer_list")):
            vocabulary = step if hasattr(step, "vocabulary_") else None
            inverted_steps = []
            is_reduced = False
        elif (is_reduced := is_reduced or bool(find_weights_attribute(step))) or hasattr(step, "get_support"):
            inverted_steps.append(step)

    # (topics, features). Inverting the steps maps the features back to words.
    weights = getattr(model, attribute)
    description = f"{type(model).__name__}.{attribute}"
    for step in reversed(inverted_steps):
        step_name = type(step).__name__
        if step_name == "Normalizer":  # It has no inverse, and scaling a row does not change its ranking.
            continue
        if not hasattr(step, "inverse_transform") or (is_reduced and attribute != "cluster_centers_"):
            raise InputError(
                f"{description} were fitted on the output of {step_name}, so the weights are not those of words. "
                "Give each topic's words as a list, or pass the Pipeline up to that step."
            )
        weights = step.inverse_transform(weights)
        description += f" mapped back through {step_name}"
    return TopicWordMatrix(description, weights, vocabulary)
