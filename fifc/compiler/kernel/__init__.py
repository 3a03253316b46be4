"""The tables of the batch kernel, which scores many rows at once without branches."""
