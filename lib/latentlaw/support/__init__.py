"""Plumbing with no physics in it: files, archives, workers and text tables."""
