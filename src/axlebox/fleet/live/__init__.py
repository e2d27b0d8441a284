"""Following a folder or a stream of samples, and telling of each change in a wheel's state."""
