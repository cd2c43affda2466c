"""Find Wikipedia dumps, and convert their markup to text."""
