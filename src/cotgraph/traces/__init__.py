"""Files to traces, and text to steps."""
