"""Results laid out for a terminal. These load pandas, so commands import them when they run."""
