"""The review page: a server on the loopback interface, over the same loop as the terminal."""
