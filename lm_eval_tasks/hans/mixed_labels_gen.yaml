include: mixed_labels.yaml
task: fsli_hans_mixed_labels_gen
tag: fsli_hans_gen
output_type: generate_until
