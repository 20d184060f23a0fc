"""Turns scores into an action: rules, block and allow lists, and the breaker."""
