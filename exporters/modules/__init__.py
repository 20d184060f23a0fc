"""The PyTorch modules that a bundle is made from."""
