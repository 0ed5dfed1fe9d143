"""The engine for trees of merges: PTN, TTN, STN, and any model with an activation."""
