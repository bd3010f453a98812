"""Loading and calling compiled programs."""
