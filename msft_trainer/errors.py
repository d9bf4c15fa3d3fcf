class UsageError(ValueError):
    """Input or settings that cannot work. The message names the cause and the cure; commands print it bare."""


class InertMethodError(UsageError, RuntimeError):
    """A training step on which a method did not act as it should. It is raised before the weights move."""
