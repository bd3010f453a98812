"""The shared dialects, and the builder that writes them."""
