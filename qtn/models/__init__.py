"""The models. `base` says what all of them do, and `sequence` what those of Harvey et al. share."""
