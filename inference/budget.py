"""The work that one post may cost."""

OVER_BUDGET = "over-budget"
