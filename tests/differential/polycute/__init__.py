"""Generated Polycute: programs against the interpreter, and expressions against a C compiler."""
