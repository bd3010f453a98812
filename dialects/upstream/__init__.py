"""What xDSL lacks of MLIR 19's own dialects."""
