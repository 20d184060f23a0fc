"""The HTML pages and result files that the commands write."""
