"""Pictures and text in, judgements and cleaned posts out. Knows nothing of Kafka or PyTorch."""
