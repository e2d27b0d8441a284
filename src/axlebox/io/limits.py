"""Sizes past which a file is refused. Each lies well above what a logger on a vehicle produces."""

COLUMNS = 4096
CHANNELS = 256
RATE_HZ = 1_000_000
SPEED_KMH = 600
DURATION_S = 7 * 86_400
BREAKS = 100_000
"""Gaps and jumps in one file's time stamps."""
NESTING = 16
"""Depth of MATLAB structures and HDF5 groups."""
MEMORY_BYTES = 4 << 30
"""What one recording, or a file that its library cannot stream, may take in memory."""
EXPANSION = 200
"""Unpacked over packed size, once a compressed file has given `FREE_EXPANSION_BYTES`."""
FREE_EXPANSION_BYTES = 64 << 20
HEAD_BYTES = 256 << 10
"""A text file's table must begin within this, and no line may be longer."""
TABLE_BYTES = 64 << 20
SETUP_BYTES = 1 << 20
