"""The attempts at one question: their answers, their graph, and where wrong ones fork."""
