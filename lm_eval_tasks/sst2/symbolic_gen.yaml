include: symbolic.yaml
task: fsli_sst2_symbolic_gen
tag: fsli_sst2_gen
output_type: generate_until
