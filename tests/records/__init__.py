"""Records, updates and C calls, in IR that no front end has made."""
