"""Inputs that several topics share. All are simulated or synthetic, and seeded."""
