"""What one group says clearly more, or less, than another."""
