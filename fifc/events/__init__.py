"""From raw events, such as the lines of a log, to rows that a model can judge."""
