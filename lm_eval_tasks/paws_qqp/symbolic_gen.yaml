include: symbolic.yaml
task: fsli_paws_qqp_symbolic_gen
tag: fsli_paws_qqp_gen
output_type: generate_until
