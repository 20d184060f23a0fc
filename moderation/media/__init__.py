"""Pictures by reference: where they may be read from, and where cleaned ones are kept."""
