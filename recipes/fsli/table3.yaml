# Withholding the instruction, the natural labels, or both. Run at 4, 8, 16, 32 and 64 shots.
tasks: [fsli_hans_manual, fsli_hans_minimal, fsli_hans_symbolic, fsli_hans_manual_symbolic]
num_fewshot: 4
