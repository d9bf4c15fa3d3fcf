include: manual_symbolic.yaml
task: fsli_hans_manual_symbolic_gen
tag: fsli_hans_gen
output_type: generate_until
