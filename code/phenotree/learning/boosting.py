"""Gradient boosting from a given starting prediction, for only as long as it helps."""

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from lightgbm import Booster

_MOST_ROUNDS, _PATIENCE = 150, 8
# Small trees gain nothing from threads, and this way the result is the same everywhere.
REPEATABLE = {
    "max_bin": 31,
    "force_col_wise": True,
    "deterministic": True,
    "num_threads": 1,
    "verbosity": -1,
}
_SETTINGS = {
    "learning_rate": 0.12,
    "num_leaves": 10,
    "min_data_in_leaf": 12,
    "lambda_l2": 3.0,
    **REPEATABLE,
}


def boost(
    rows: np.ndarray,
    target: np.ndarray,
    start: np.ndarray,
    objective: dict[str, Any],
    *,
    held_out: np.ndarray,
    seed: int,
) -> Booster | None:
    """Find the number of rounds on `held_out`, then fit all rows. None means `start` is best."""
    import lightgbm  # Slow to import.

    if not held_out.any():
        return None
    feature_fraction = np.clip(8 / rows.shape[1], 0.7, 1)
    settings = _SETTINGS | objective | {"seed": seed, "feature_fraction": feature_fraction}
    everything = lightgbm.Dataset(rows, target, init_score=start, params=settings).construct()
    training, validation = (
        everything.subset(np.flatnonzero(part).tolist()).construct().set_init_score(start[part])
        for part in (~held_out, held_out)
    )
    trial = lightgbm.Booster(settings, training).add_valid(validation, "held out")
    best_loss, best_rounds = trial.eval_valid()[0][2], 0
    for rounds in range(1, _MOST_ROUNDS):
        trial.update()
        if (loss := trial.eval_valid()[0][2]) < 0.999 * best_loss:
            best_loss, best_rounds = loss, rounds
        elif rounds - best_rounds >= _PATIENCE:
            break
    if not best_rounds:
        return None
    booster = lightgbm.Booster(settings, everything)
    for _ in range(int(1.2 * best_rounds)):  # More rows bear a few more rounds.
        booster.update()
    return booster.free_dataset()
