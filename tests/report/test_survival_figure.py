import numpy as np

from phenotree.report import survival_figure


def test_numbers_at_risk_are_right_and_hide_small_counts_and_small_falls():
    times = np.concatenate([np.linspace(0.1, 10, 200), [1] * 20, [3] * 2, [5] * 20, [10] * 3])
    first = np.arange(len(times)) < 200
    table = survival_figure(times, np.ones(len(times)), {"a": first, "b": ~first}).axes[1]
    shown = {text.get_position(): text.get_text() for text in table.texts}
    ticks = [0, 2, 4, 6, 8]
    assert [shown[tick, 0] for tick in ticks] == [
        str((times[first] >= tick).sum()) for tick in ticks
    ]
    assert [shown[tick, 1] for tick in ticks] == ["45", "25", "–", "–", "–"]
