"""A comparison of files or runs to one HTML file, and to figures."""
