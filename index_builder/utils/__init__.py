"""Files, tables, downloads and system limits: the plumbing that no library provides."""
