"""Later linear baselines."""
