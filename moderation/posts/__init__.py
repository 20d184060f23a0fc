"""The public messages: a post in, a verdict and a cleaned record out."""
