"""The engine for layers of filters and merges: CTN and CTNS."""
