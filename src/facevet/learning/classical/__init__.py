"""Scaling, selection, reduction, search and classifiers, for any vector of features."""
