"""The experiments of Huang et al. on out-of-round wheels."""
