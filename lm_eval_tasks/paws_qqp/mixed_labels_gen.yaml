include: mixed_labels.yaml
task: fsli_paws_qqp_mixed_labels_gen
tag: fsli_paws_qqp_gen
output_type: generate_until
