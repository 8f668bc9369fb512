"""The paper's method: three networks, their loss and the staged trainer."""
