"""The engine for networks of any shape: SCTN, DisCoCat and users' schemes with filters."""
