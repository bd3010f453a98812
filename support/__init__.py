"""What every layer shares: errors, source positions, signatures and compiled programs."""
