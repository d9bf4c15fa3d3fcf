"""What the kinds search labelled rows with."""
