"""The C and C++ around compiled code, which make it an executable or a library."""
