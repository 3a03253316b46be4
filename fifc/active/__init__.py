"""Active learning: how likely each row is to be an anomaly, and which rows to ask about next."""
