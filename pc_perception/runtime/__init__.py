"""Runs a model file, stage by stage, on a back end. Nothing here needs torch."""
