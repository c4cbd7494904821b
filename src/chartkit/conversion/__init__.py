"""Conversion: read, adapt, write, read back, report."""
