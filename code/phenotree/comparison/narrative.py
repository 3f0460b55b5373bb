"""The comparison study in words and tables, for readers."""

import numpy as np
import pandas as pd

from phenotree.comparison import missingness
from phenotree.comparison.compare import Comparison
from phenotree.comparison.patterns import common_patterns, is_disclosive_by_label
from phenotree.comparison.protocol import WITH_INDICATORS
from phenotree.comparison.trials import DONE
from phenotree.comparison.verdict import Candidate, Difference
from phenotree.core.imports import how_to_install, is_installed
from phenotree.datasets.sources import Source
from phenotree.impute.catalogue import make_imputer
from phenotree.impute.constant import STRATEGIES
from phenotree.learning.labelled import Labelled
from phenotree.report.commands import regression_command
from phenotree.report.wording import counted, joined, p_value, percent, stated_p, unused_columns
from phenotree.stats.disclosure import WITHHELD, proportion_text
from phenotree.stats.metrics import METRICS
from phenotree.stats.significance import combined_p
from phenotree.tables import audit

NAMES = {
    "zero": "Zero", "minimum": "Minimum", "maximum": "Maximum", "mean": "Mean", "median": "Median",
    "mode": "Mode", "outlier": "Outlying value", "knn": "k-NN", "svd": "SVD",
    "svd_complete": "SVD, complete rows", "ppca": "Probabilistic PCA", "gaussian": "Gaussian",
    "boosted": "Boosted", "mice_pmm": "MICE, mean matching", "mice_bayes": "MICE, Bayesian",
    "mice_forest": "MICE, forest", "missforest": "missForest", "native": "No imputation",
    "reduced": "Reduced features", "fancy_svd": "fancyimpute IterativeSVD",
    "fancy_soft": "fancyimpute SoftImpute", "fancy_knn": "fancyimpute KNN",
}  # fmt: skip
_HEADINGS = dict(zip(METRICS, ["MCC", "AUC", "Precision", "Recall", "F1", "Brier"], strict=True))
_LEARNERS = {"forest": "a random forest", "logistic": "logistic regression"}
_CONSTANTS = {
    "zero": "0",
    "minimum": "its column's lowest value, which a model learns to read as missing",
    "maximum": "its column's highest value, which a model learns to read as missing",
    "outlier": "an impossibly high value, which a model learns to read as missing",
    "mean": "its column's mean",
    "median": "its column's median",
    "mode": "its column's commonest value",
}
_UNIMPUTED = {
    "native": "leave missing values blank",
    "reduced": "fit a model for each common pattern of missing values",
}
_NOT_FOR_INFERENCE = (
    "This comparison is of prediction only. To estimate an effect, with its interval or p-value, "
    "use multiple imputation: filling each blank once, by the median or any other method here, "
    "can bias the effect and makes it look surer than it is."
)


def pattern_table(source: Source, data: Labelled) -> pd.DataFrame:
    found = common_patterns(data)
    return pd.DataFrame({
        "Missing": [joined(map(source.label, names), 8) or "nothing" for names in found["missing"]],
        "Rows": found["rows"],
        "Positive": [WITHHELD if np.isnan(p) else percent(p) for p in found["positive"]],
    })  # fmt: skip


def mechanism_table(source: Source, data: Labelled, found: pd.DataFrame) -> pd.DataFrame:
    is_hidden = is_disclosive_by_label(data)[found.index]
    return pd.DataFrame({
        "Feature": found.index.map(source.label),
        "Missing if positive": found["among_positive"].map(percent).mask(is_hidden, WITHHELD),
        "If negative": found["among_negative"].map(percent).mask(is_hidden, WITHHELD),
        "q": found["q"].map(p_value).mask(is_hidden, WITHHELD),
        "Missingness predicted (AUC)": found["predictability"].map(_two_places),
        "Goes with": ["" if pd.isna(name) else source.label(name) for name in found["goes_with"]],
        "Mechanism": found["mechanism"],
        "For prediction": found["advice"],
    })  # fmt: skip


def missingness_finding(source: Source, data: Labelled, found: pd.DataFrame) -> list[str]:
    lacks, positive = np.isnan(data.cohort.codes), proportion_text(data.labels.sum(), len(data))
    overview = (
        f"The label is “{data.title}”. The study takes {data.size_text} rows, with "
        f"{counted(lacks.shape[1], 'feature')}. "
        + f"Positive: {positive}. " * (not data.has_small_remainder)
        + f"Missing cells: {proportion_text(lacks.sum(), lacks.size)}."
    )
    if left_out := unused_columns(data.cohort.schema.left_out):
        overview += f" {left_out}"
    special = [
        f"In {joined(map(source.label, names))}, a missing value {meaning}."
        for mechanism, meaning in (
            (
                missingness.STRUCTURAL,
                "follows from other values, and likely means “does not apply”",
            ),
            (missingness.NEVER_SEEN, "may mean “never seen”, and should not be estimated"),
        )
        if len(names := found.index[found["mechanism"] == mechanism])
    ]
    return [
        overview,
        _informative(combined_p(found["p"].to_numpy())),
        " ".join(special),
        leak_warning(data),
    ]


def leak_warning(data: Labelled) -> str:
    return audit.leak_warning(audit.audit(data.cohort), data.variables)


def score_table(comparison: Comparison, *, training: bool = False) -> pd.DataFrame:
    done = comparison.summary[comparison.summary["status"] == DONE]
    table = pd.DataFrame(
        {
            "Method": done["method"].map(NAMES),
            "Features": done["features"],
            "Learner": done["learner"],
        }
    )
    prefix = "train_" if training else ""
    for metric, heading in _HEADINGS.items():
        table[heading] = done[prefix + metric].map("{:.3f}".format)
    if not training:
        spread = np.sqrt(done["mcc_draw_variance"])
        table["MCC SD over draws"] = [f"{sd:.3f}" if sd else "" for sd in spread]
    errors = done.get(f"{prefix}reconstruction_error", pd.Series(np.nan, done.index))
    table["Imputation error"] = errors.map(_two_places)
    table["CPU s"] = done["seconds"].map("{:.2f}".format)
    return table


def failures(status: dict[str, str]) -> pd.DataFrame:
    rows = [(NAMES[method], why) for method, why in status.items() if why != DONE]
    return pd.DataFrame(rows, columns=["Method", "What happened"])


def peers_statement() -> str:
    if not is_installed("fancyimpute"):
        return f"fancyimpute is absent, and so not compared. {how_to_install('fancyimpute')}"
    return "Peers, in grey, cannot impute new rows, so their cells are hidden among training rows."


def settings_statement(comparison: Comparison) -> str:
    """Say what would be lost by giving every method the same forest."""
    tuning, setting = comparison.tuning, ["max_features", "node_size"]
    if tuning.empty:
        return ""
    rule, size = tuning.groupby(setting)["out_of_bag_mcc"].mean().idxmax()
    is_common = (tuning["max_features"] == rule) & (tuning["node_size"] == size)
    own, common = (
        tuning[rows].groupby("split")["mcc"].mean() for rows in (tuning["is_chosen"], is_common)
    )
    gain = Difference.of(own - common)
    matters = "does change" if gain.low > 0 else "has not been shown to change"
    return (
        f"The imputer {matters} which forest is best: tuning for each method, against one setting "
        f"for all, changes test MCC by {_difference(gain)}."
    )


def comparison_finding(comparison: Comparison, data: Labelled) -> list[str]:
    if not comparison.verdict.is_predictable:
        return [
            f"“{data.title}” could not be predicted, however missing values were handled.",
            _NOT_FOR_INFERENCE,
        ]
    choice = _recommended(comparison)
    marks = ", and add a yes/no column that says it was missing" * _has_indicators(choice)
    lead = (
        "That beat every other method"
        if comparison.verdict.winner
        else "No method did clearly better"
    )
    return [
        f"To predict “{data.title}”, {_instruction(choice.method)}{marks}. {lead}, and it goes "
        f"with {_LEARNERS[choice.learner]}. The figure calls it “{NAMES[choice.method]}”.",
        _NOT_FOR_INFERENCE,
    ]


def comparison_certainty(comparison: Comparison, data: Labelled) -> list[str]:
    verdict, best = comparison.verdict, comparison.summary.iloc[0]
    rows = f"a sample of {comparison.n_rows:,}" if comparison.n_rows < len(data) else data.size_text
    basis = (
        f"The highest score, by {_named(verdict.best)}, was a Matthews correlation (MCC) of "
        f"{best['mcc']:.3f} (95% interval {best['mcc_low']:.3f} to {best['mcc_high']:.3f}), where "
        f"0 is guessing and 1 is perfect. It rests on {comparison.scores['split'].nunique()} "
        f"splits of {rows} rows."
    )
    if verdict.is_predictable and not verdict.winner:
        rivals = len({each.method for each in verdict.tied}) - 1
        basis += f" Methods that cannot be told apart from it: {rivals}."
    informative = _informative(comparison.missingness_p_value)
    if gains := joined(
        f"{_difference(gain)} for {_LEARNERS[name]}"
        for name, gain in verdict.indicator_gain.items()
    ):
        informative += f" Columns that mark missing values change MCC by {gains}."
    if _has_indicators(_recommended(comparison)):
        informative += " They may stop helping where tests are ordered differently."
    return [basis, informative]


def next_steps(comparison: Comparison, data: Labelled) -> list[str]:
    inference = (
        "For odds or hazard ratios, with --predictor for each column of your model: "
        f"{regression_command(data.cohort, ['COL'])}"
    )
    choice = _recommended(comparison)
    if not comparison.verdict.is_predictable or choice.method == "reduced":
        return [inference]
    if choice.method == "native":
        code = "sklearn.ensemble.RandomForestClassifier().fit(train, labels), which takes blanks"
    else:
        code = f"pt.{make_imputer(choice.method)!r}.fit(train).transform(rows)"
        code += '.join(rows.isna().add_suffix(" missing"))' * _has_indicators(choice)
    return [f"For prediction, in Python, with the outcome left out of the table: {code}", inference]


def _recommended(comparison: Comparison) -> Candidate:
    """Return the cheapest, or the median in place of a stranger constant that is no better."""
    verdict = comparison.verdict
    usual = (each for each in verdict.tied if each.method == "median")
    return (
        next(usual, verdict.cheapest) if verdict.cheapest.method in STRATEGIES else verdict.cheapest
    )


def _instruction(method: str) -> str:
    if method in _CONSTANTS:
        return f"replace each missing value with {_CONSTANTS[method]}"
    return _UNIMPUTED.get(method, "estimate each missing value from the patient's other values")


def _has_indicators(candidate: Candidate) -> bool:
    return candidate.features == WITH_INDICATORS


def simulation_finding(results: pd.DataFrame) -> list[str]:
    rate, paragraphs = results["rate"].max(), []
    hardest = results[(results["rate"] == rate) & (results["learner"] == "forest")]
    ranges = []
    for mechanism, rows in hardest.groupby("mechanism", sort=False):
        worst, best = (
            f"{row.mcc:.2f} ({NAMES[row.method]})"
            for row in rows.sort_values("mcc").iloc[[0, -1]].itertuples()
        )
        ranges.append(f"with added {mechanism} from {worst} to {best}")
    if ranges:
        paragraphs.append(
            f"With a simulated {rate:.0%} of the observed cells removed, the forest's MCC ranges "
            f"{joined(ranges)}. These runs are small: read the trends, not the ranking."
        )
    if len(failed := results.loc[results["status"] != DONE, "method"].unique()):
        names = joined(f"“{NAMES[name]}”" for name in failed)
        paragraphs.append(f"Failed or out of time in some scenario: {names}.")
    return paragraphs


def published_finding(comparison: Comparison) -> str:
    if (gain := comparison.verdict.elaborate_gain.get("forest")) is None:
        return ""
    answer = "does not hold here" if gain.low > 0 else "holds here, within this interval"
    return (
        f"The published finding, that a forest does as well with simple imputers as with elaborate "
        f"ones, {answer}: on average the elaborate imputers change its MCC by {_difference(gain)}."
    )


def _informative(p: float) -> str:
    if np.isnan(p):
        return "No value is missing."
    verdict = "carries" if p < 0.05 else "has not been shown to carry"
    return f"Missingness itself {verdict} information about the label ({stated_p(p)})."


def _named(candidate: Candidate) -> str:
    indicators = " with indicators" * _has_indicators(candidate)
    return f"“{NAMES[candidate.method]}”{indicators} and {_LEARNERS[candidate.learner]}"


def _two_places(value: float) -> str:
    return "" if np.isnan(value) else f"{value:.2f}"


def _difference(gain: Difference) -> str:
    return f"{gain.mean:+.3f} ({gain.low:+.3f} to {gain.high:+.3f})"
