"""Boosted trees, alone and as a part of `auto`."""
