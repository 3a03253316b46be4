"""From labels to node weights. docs/learning.md gives the method."""
