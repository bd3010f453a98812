"""From the LLVM dialect to LLVM IR, object code and PTX."""
