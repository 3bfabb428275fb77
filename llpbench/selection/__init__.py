"""Choose and judge models without labels: bag-aware splits, a score, and the search."""
