"""Datasets: catalogue, readers, downloads, encoding and bagging."""
