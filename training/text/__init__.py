"""Fitting the text models: the classifier's adapter, the rewriter and the second judge."""
