"""Each agent takes a record, calls the moderation service, and returns what to publish."""
