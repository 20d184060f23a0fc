"""The models. Pixels and text in; captions, scores, heat maps and edits out. Knows no policy, Kafka or PyTorch."""
