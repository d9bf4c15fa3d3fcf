include: minimal.yaml
task: fsli_paws_qqp_minimal_gen
tag: fsli_paws_qqp_gen
output_type: generate_until
