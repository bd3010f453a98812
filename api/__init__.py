"""Compile and run programs from Python."""
