"""The steps of `gpu-build`: compiling each version of the code, linking, and saving the files."""
