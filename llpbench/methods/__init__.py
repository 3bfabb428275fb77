"""The estimators, one family a file. `names` holds the table of names."""
