"""The last lowering, to the LLVM dialect."""
