"""One module for each language, with what reading, normalising and rewriting need to know of it."""
