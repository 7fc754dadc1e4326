"""What one group says clearly more, or less, than another.

words (sentences to runs of words) -> significance (which are clear) -> quoting -> finding
"""
