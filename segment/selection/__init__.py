"""The choice of k, and the choice among candidates."""
