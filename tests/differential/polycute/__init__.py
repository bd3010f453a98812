"""Generated Polycute: `programs` against the interpreter, and `c_programs` against a C compiler."""
