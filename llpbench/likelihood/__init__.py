"""The one likelihood of the counts: its gradient, its linearisation, and conditioning on it."""
