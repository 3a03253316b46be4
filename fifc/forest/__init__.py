"""The isolation forest: growing it, walking it and teaching it."""
