"""Finding a trace's answer, and grading it."""
