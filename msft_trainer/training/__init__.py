"""The one implementation behind `MitigationTrainer`, `StretchTrainer` and `StretchCallback`."""
