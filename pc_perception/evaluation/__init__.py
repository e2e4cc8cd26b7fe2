"""Scores, timings and pictures."""
