"""Find the shortcut a text classifier has learnt, train past it, and see whether that worked."""
