"""Kafka and Faust: connections, topics, offsets and delivery."""
