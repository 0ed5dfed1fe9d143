"""Pregroup types and diagrams, their rewrites, and the way to them from CCG derivations."""
