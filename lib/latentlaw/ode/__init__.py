"""Solvers: one Tsit5 tableau, an adaptive reference, and a fused CPU kernel."""
