"""Rates in groups, with intervals and bounds: for one table of units, and for `predict --by`."""
