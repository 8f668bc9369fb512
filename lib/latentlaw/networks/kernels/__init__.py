"""The loss and its gradient, compiled for a CPU or a GPU."""
