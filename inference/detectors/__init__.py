"""The models that give scores to a text or a picture."""
