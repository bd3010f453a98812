"""Passes for programs whose tasks share records: from spawns and locks to loops and reductions."""
