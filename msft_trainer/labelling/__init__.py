"""The production rows of a fix: which of them to label, the sheet to label them on, and the record of labels."""

FEWEST_LABELS = 20
"""With fewer labelled rows than this, a fix does not train on them."""
