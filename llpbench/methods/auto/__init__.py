"""The automatic method. docs/auto.md explains it."""
