"""Names and ranks the shortcuts that labelled data may hold. It knows no kind, and trains no network."""
