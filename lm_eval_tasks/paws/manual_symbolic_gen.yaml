include: manual_symbolic.yaml
task: fsli_paws_manual_symbolic_gen
tag: fsli_paws_gen
output_type: generate_until
