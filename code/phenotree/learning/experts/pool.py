"""The experts that phenotree knows by name."""

from collections.abc import Iterable, Mapping
from typing import Any

from phenotree.core.errors import InputError, check_choice
from phenotree.learning.experts import linear, others, splines, svm, trees
from phenotree.learning.experts.expert import Expert

Experts = Iterable[Any] | Mapping[str, Any] | None

POOL = {
    "lda": Expert(linear.discriminant, "shrinkage {1:.2g}", (1, 0.02)),
    # Just enough of a penalty to give an answer when the classes can be told apart perfectly.
    "logistic": Expert(linear.logistic, span=(0.01,)),
    "elastic_net": Expert(
        linear.elastic_net,
        "l1_ratio {0}, {1:.2g} of the top penalty",
        (0.6, 0.01),
        (0.5, 0.05, 1),
    ),
    "naive_bayes": Expert(others.naive_bayes, "smoothing {1:.3g}", (500, 1)),
    "linear_boosting": Expert(linear.linear_boosting, "{1:.0f} rounds", (8, 300)),
    "splines": Expert(splines.splines, "degree {0}, {1:.0f} terms", (3, 24), (2, 1)),
    "svm": Expert(svm.fourier_svm, "width {0}, cost {1:.2g}", (0.03, 10), (2, 8, 0.7)),
    "random_forest": Expert(
        trees.random_forest, "columns^{0} a split, node size {1:.0f}", (150, 8), (0.5, 0.7, 0.3)
    ),
    "bayesian_logistic": Expert(linear.bayesian_logistic, "prior scale {1:.2g}", (0.02, 2.5)),
    "boosted_trees": Expert(
        trees.boosted_trees, "{0} leaves, {1:.0f} rounds", (15, 250), (4, 2, 10)
    ),
    "dart": Expert(trees.dart, "{0} leaves, {1:.0f} rounds", (15, 120), (4, 10, 2)),
    "tree": Expert(trees.pruned_tree, "leaf cost {1:.2g}", (0.05, 0.001)),
}


def choose_experts(given: Experts) -> dict[str, Expert]:
    """Resolve names from the pool and scikit-learn classifiers. A dict also names them."""
    if given is None:
        return dict(POOL)
    if isinstance(given, str) or hasattr(given, "fit") or not isinstance(given, Iterable):
        given = [given]
    chosen: dict[str, Expert] = {}
    for name, each in given.items() if isinstance(given, Mapping) else (("", one) for one in given):
        if isinstance(each, str):
            check_choice("expert", each, POOL)
            chosen[name or each] = POOL[each]
        elif hasattr(each, "predict_proba") or hasattr(each, "decision_function"):
            name = name or type(each).__name__
            name = f"{name} {len(chosen) + 1}" if name in chosen else name
            # What another's classifier keeps is unknown, so the worst is assumed.
            chosen[name] = Expert(others.classifier, variants=(each,), embeds_rows=True)
        else:
            raise InputError(
                f"An expert is a name or a scikit-learn classifier that gives scores, not {each!r}."
            )
    return chosen
