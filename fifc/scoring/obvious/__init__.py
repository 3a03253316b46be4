"""What anyone would call an anomaly: a value far out in its column, or in its context."""
