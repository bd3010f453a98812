"""References for the calls that PoCL gets wrong."""

REFERENCES = {}
