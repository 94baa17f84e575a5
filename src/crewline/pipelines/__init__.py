"""Pipelines: a story goes in, and a checked branch comes out."""
