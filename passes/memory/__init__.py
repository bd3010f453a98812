"""Passes that give arrays memory, choose where it lives, and free it."""
