# Does the model lean on word overlap? Run at 0 and 16 shots.
tasks: [fsli_hans_manual]
num_fewshot: 16
