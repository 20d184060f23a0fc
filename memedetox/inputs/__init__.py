"""Where the commands get their posts."""
