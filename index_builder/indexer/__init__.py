"""Build an index: partition the corpus, invert each partition into a shard, and commit the shards."""
