include: symbolic.yaml
task: fsli_probe_symbolic_gen
tag: fsli_probe_gen
output_type: generate_until
