"""One package a source language, and the kit that they share."""
