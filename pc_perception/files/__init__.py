"""Scans, bags and data sets on disk."""
