include: manual.yaml
task: fsli_probe_manual_gen
tag: fsli_probe_gen
output_type: generate_until
