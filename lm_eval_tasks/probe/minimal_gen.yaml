include: minimal.yaml
task: fsli_probe_minimal_gen
tag: fsli_probe_gen
output_type: generate_until
