"""The Faust agents, their messages, delivery, metrics and health."""
