"""What the worker and the HTTP server both need to run for long: metrics, health, logs and a policy that reloads."""
