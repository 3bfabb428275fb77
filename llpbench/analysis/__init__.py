"""An analyst's own data: from a file of rows and a file of proportions to predictions."""
