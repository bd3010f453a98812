"""Writes the references of ops and of passes from the code: `python -m gpuopt.tools.reference`."""
