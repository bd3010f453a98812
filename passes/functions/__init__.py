"""Passes that turn higher-order, recursive programs into first-order loops."""
