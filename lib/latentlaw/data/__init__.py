"""Observations: trajectories on one grid, recordings as they were taken, and their scales."""
