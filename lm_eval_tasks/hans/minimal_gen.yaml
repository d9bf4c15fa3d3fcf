include: minimal.yaml
task: fsli_hans_minimal_gen
tag: fsli_hans_gen
output_type: generate_until
