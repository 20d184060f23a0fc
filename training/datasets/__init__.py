"""Labelled posts from files as operators and the public meme sets lay them out."""
