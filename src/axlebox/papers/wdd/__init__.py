"""The experiments of Sui et al. on wheel diameter difference."""
