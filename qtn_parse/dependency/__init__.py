"""Dependency trees, their sources (spaCy and CoNLL-U), and the binary trees that follow from them."""
