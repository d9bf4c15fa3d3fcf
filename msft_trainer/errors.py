class UsageError(ValueError):
    """Input or settings that cannot work. The message names the cause and the cure; commands print it bare."""
