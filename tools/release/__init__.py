"""Builds the portable archive and wheel, which carry their libraries. See docs/install.md."""
