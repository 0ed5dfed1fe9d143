"""Pregroup types and diagrams, their rewrites, and the ways to them from parses."""
