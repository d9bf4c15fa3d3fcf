"""Edits rows and measures how much a predictor leans on each suspect. Nothing here trains a model."""
