"""The compiled inner loops of the law search."""
