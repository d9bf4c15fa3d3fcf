include: mixed_labels.yaml
task: fsli_probe_mixed_labels_gen
tag: fsli_probe_gen
output_type: generate_until
