"""Models: five parts put together, the presets that choose them, and their way to files and circuits."""
