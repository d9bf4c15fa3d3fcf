"""Trains several methods with several seeds, and sums up which worked."""
