"""From labels to node weights. docs/method.md gives the method."""
