"""Text preparation and scoring."""
