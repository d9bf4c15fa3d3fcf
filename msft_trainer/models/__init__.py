"""Loading a model, finding its parts, predicting with it, and sparing it needless work."""
