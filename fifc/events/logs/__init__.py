"""From an access or proxy log to a table with a row for each client or domain."""
