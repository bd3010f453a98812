"""The IR builder."""
