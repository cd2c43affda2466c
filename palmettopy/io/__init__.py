"""Read labels, ratings, word lists and vectors, and locate the default index. Topic files are read by `topics`."""
