"""What a trace's text shows with no model: parts, steps, sentences, kinds and loops."""
