"""Numerical cores: arrays in, arrays out."""
