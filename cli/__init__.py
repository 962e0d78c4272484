"""The `headfit` command."""
