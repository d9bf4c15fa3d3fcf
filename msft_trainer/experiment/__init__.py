"""A recipe in, a trained model and its figures out; and sweeps over methods and seeds."""
