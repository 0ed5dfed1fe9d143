"""Combinatory categorial grammar: categories, derivations, their files and their parsers."""
