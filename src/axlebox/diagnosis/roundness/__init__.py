"""A wheel's shape in millimetres, from its vertical acceleration."""
