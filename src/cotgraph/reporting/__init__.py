"""Runs to one HTML file."""
