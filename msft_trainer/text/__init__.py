"""Words, sentences and edits of plain text, and every built-in English list."""
