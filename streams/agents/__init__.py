"""Each agent takes a record, calls `inference`, and returns what to publish."""
