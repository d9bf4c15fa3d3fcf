"""Intervals, tests on tables of counts, and the correction for making many tests."""
