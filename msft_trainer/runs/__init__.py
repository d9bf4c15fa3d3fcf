"""Trains one model, from rows in memory or from a recipe."""
