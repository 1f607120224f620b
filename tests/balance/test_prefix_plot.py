import numpy as np
import pytest
from matplotlib.figure import Figure

from tightsplit.report import plot_prefix_errors


def test_the_steinitz_curve_stays_under_the_bound_that_the_random_one_crosses():
    ax = Figure().subplots()
    assert plot_prefix_errors(np.arange(1000) < 900, ax=ax) is ax
    curves = {line.get_label(): line.get_ydata() for line in ax.lines}
    bound = curves["Steinitz bound, 0.9/t"]
    assert (curves["Steinitz order"] <= bound * (1 + 1e-6)).all()
    assert (curves["Random order (no guarantee)"] > bound).any()
    assert "Greedy order (no guarantee)" in curves


@pytest.mark.parametrize("vectors", [[], [[1, 2]], [3, 3, 3]])
def test_vectors_with_no_spread_are_refused(vectors):
    with pytest.raises(ValueError, match="two vectors that differ"):
        plot_prefix_errors(vectors)
