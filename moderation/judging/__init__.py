"""From a post to its verdict."""
