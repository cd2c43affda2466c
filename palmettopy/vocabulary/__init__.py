"""Word-level queries on an index: vocabulary listing, related words, spelling suggestions and pair matrices."""
