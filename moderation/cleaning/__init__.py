"""From a flagged post to one that can be published."""
