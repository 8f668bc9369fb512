"""Users' files as recordings."""
