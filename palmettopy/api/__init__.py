"""`Index` and the public functions. They validate the options, convert the input, and delegate to lower layers."""
