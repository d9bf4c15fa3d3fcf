include: mixed_labels.yaml
task: fsli_paws_mixed_labels_gen
tag: fsli_paws_gen
output_type: generate_until
