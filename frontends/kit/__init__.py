"""The front-end kit."""
