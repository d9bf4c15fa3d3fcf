"""Metrics, intervals, tests on counts and splits. Everything here takes plain arrays."""
