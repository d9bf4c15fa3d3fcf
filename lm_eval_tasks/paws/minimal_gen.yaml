include: minimal.yaml
task: fsli_paws_minimal_gen
tag: fsli_paws_gen
output_type: generate_until
