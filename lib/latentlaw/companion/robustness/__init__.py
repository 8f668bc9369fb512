"""The sweeps of notebook 11: noise, few trajectories, extrapolation, controls, baselines."""
