"""Audits, trains, treats, and says only what the rows have shown."""
