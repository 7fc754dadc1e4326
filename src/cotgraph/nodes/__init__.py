"""What the nodes stand for."""
