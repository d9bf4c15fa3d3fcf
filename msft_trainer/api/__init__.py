"""The public functions. Each reads what the user has, does the work, and returns a result that shows itself."""
