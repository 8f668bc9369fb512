"""Users' measurements: reading files, checking them, and cutting them into trajectories."""
