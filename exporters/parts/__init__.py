"""One module for each part of a bundle. Its `write` fills a folder, and returns the graphs' distance from PyTorch."""
