"""The observer's speed, memory and agreement, beside its rivals and the machine's matrix rate."""
