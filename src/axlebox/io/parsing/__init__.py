"""What several formats share: tables in text, header entries, named arrays, and reading in a stream."""
