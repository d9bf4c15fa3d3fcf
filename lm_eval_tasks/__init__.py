"""The FSLI prompts (Sun et al. 2024) as lm-eval tasks. `msft tasks-path` prints this folder."""
