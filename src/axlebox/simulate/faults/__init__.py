"""What can be wrong with a wheel. A new fault is a `Fault` in a file here, and a field of `Wheel`."""
