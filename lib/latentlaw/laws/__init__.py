"""Closed forms: their representation, their fitting, and the choice among them."""
