"""Differential tests: generated programs do on every device what an independent reference says.

Each language's folder has `generate(seed)`. The program that it gives is well typed, ends, and has
no race. It has a `text`, and `check(compiled)` runs that and compares it with the reference.
"""
