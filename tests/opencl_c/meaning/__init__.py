"""What OpenCL C means, with PoCL compiling the same source as the reference."""
