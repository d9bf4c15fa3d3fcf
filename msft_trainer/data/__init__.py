"""Users' files, benchmark sets and planted shortcuts."""
