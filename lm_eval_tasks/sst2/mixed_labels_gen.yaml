include: mixed_labels.yaml
task: fsli_sst2_mixed_labels_gen
tag: fsli_sst2_gen
output_type: generate_until
