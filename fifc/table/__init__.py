"""From a file or a frame to named columns, and from those to a float64 matrix."""
