"""The whole procedure, its result, and forecasts from it."""
