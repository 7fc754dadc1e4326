"""The run folder, its shards of vectors, and the engines that fill them."""
