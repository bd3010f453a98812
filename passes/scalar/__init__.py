"""Passes that apply at any stage."""
