"""The Kafka worker: its Faust agents, their messages, and delivery."""
