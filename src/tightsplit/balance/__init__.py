"""Orders in which every prefix looks like the whole, on arrays alone.

In a random order the running sum of centred items drifts like √t. In a balanced order it stays
inside a fixed bound, so the running mean is within bound/t of the true mean at every step t.

| Items | Order | Bound on the running sum |
|---|---|---|
| two kinds | `balanced_word`, `greedy_word` | 1/2 |
| m kinds | `chairman_schedule`, `best_schedule` | 1 - 1/(2m - 2) for each kind |
| m ordered bands | `merged_schedule` | ⌈log₂ m⌉/2 for the bands up to any one |
| vectors | `steinitz_order` | rank · max‖z‖ |
| vectors, which may be reused | `herd` | R²/(2ρ) + R, for a target ρ inside their hull |

`greedy_order` and `random_order` are there for comparison, and guarantee nothing.

A balanced sample is designed, so it is not exchangeable with a new row: never calibrate on one.
"""

from ._herding import herd
from ._orders import Ordering, greedy_order, prefix_norms, random_order, steinitz_order
from ._schedules import best_schedule, chairman_schedule, merge_bound, merged_schedule, schedule_deviation
from ._words import balanced_word, greedy_word, is_balanced

__all__ = [
    "Ordering",
    "balanced_word",
    "best_schedule",
    "chairman_schedule",
    "greedy_order",
    "greedy_word",
    "herd",
    "is_balanced",
    "merge_bound",
    "merged_schedule",
    "prefix_norms",
    "random_order",
    "schedule_deviation",
    "steinitz_order",
]
