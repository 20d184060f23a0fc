"""An operator's own words: lists to find, and words that are not rude."""
