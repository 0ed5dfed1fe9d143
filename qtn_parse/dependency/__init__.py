"""Dependency parses."""
