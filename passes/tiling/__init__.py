"""Tiling nests of parallel loops whose inputs are reused, or read across their layout."""
