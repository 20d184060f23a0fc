"""Posts, verdicts and policies, and the one service that judges, consults and cleans."""
