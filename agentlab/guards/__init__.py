"""Lesson 06: one file for each way in which a run might never finish."""
