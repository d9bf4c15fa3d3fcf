include: manual_symbolic.yaml
task: fsli_probe_manual_symbolic_gen
tag: fsli_probe_gen
output_type: generate_until
