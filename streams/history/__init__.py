"""What the topics say has already happened to a post. Kafka holds it, so it outlasts a restart or a rebalance."""
