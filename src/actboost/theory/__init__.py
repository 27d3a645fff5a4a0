"""What can be proved, as functions. Each docstring states its assumptions.

A name that ends in `_as_published` is a statement as its source prints it, where that is wrong.
"""

from actboost.theory.balance import coherence, dichotomy
from actboost.theory.games import GameSolution, solve_game
from actboost.theory.margins import (
    MarginBound,
    l1_margin_bound,
    l1_margins,
    l2_margin_bound,
    l2_margins,
    plot_margins,
)
from actboost.theory.published import (
    chord_as_published,
    coherence_below_one_as_published,
    convergence_rate_as_published,
    dichotomy_as_published,
    direction_as_published,
    disagreement_bound_as_published,
    labels_spent_as_published,
    margin_bound_as_published,
    sparse_label_count_as_published,
    stump_count_as_published,
    witnesses_exist_as_published,
)
from actboost.theory.rates import (
    convergence_rate,
    draws_needed,
    margin_bound,
    sparse_ball_volume,
    sparse_label_count,
    volume_left,
)
from actboost.theory.realisability import forced_labels, weak_learning, witnesses
from actboost.theory.srm import (
    Selection,
    empirical_bernstein_bound,
    minimize_structural_risk,
    structural_risk_guarantee,
)
from actboost.theory.volumes import (
    disagreement_bound,
    disagreement_volume,
    gamma_tail_bound,
    gamma_tail_integral,
    neighbourliness,
    positive_volume,
    regularity,
)
from actboost.version_space.polytope import interior_point
from actboost.version_space.samplers import sample_sparse_version_space
from actboost.version_space.stumps import stump_votes

__all__ = [
    "GameSolution",
    "MarginBound",
    "Selection",
    "chord_as_published",
    "coherence",
    "coherence_below_one_as_published",
    "convergence_rate",
    "convergence_rate_as_published",
    "dichotomy",
    "dichotomy_as_published",
    "direction_as_published",
    "disagreement_bound",
    "disagreement_bound_as_published",
    "disagreement_volume",
    "draws_needed",
    "empirical_bernstein_bound",
    "forced_labels",
    "gamma_tail_bound",
    "gamma_tail_integral",
    "interior_point",
    "l1_margin_bound",
    "l1_margins",
    "l2_margin_bound",
    "l2_margins",
    "labels_spent_as_published",
    "margin_bound",
    "margin_bound_as_published",
    "minimize_structural_risk",
    "neighbourliness",
    "plot_margins",
    "positive_volume",
    "regularity",
    "sample_sparse_version_space",
    "solve_game",
    "sparse_ball_volume",
    "sparse_label_count",
    "sparse_label_count_as_published",
    "structural_risk_guarantee",
    "stump_count_as_published",
    "stump_votes",
    "volume_left",
    "weak_learning",
    "witnesses",
    "witnesses_exist_as_published",
]
