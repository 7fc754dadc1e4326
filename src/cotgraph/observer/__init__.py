"""Steps to vectors."""
