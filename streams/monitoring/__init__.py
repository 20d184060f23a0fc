"""The worker's logs, metrics and health probes."""
