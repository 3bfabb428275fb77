"""Labelled datasets for experiments: the catalogue, downloads and bagging."""
