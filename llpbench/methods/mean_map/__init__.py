"""The mean-map family, and its Newton solver."""
