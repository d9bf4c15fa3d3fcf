include: manual.yaml
task: fsli_hans_manual_gen
tag: fsli_hans_gen
output_type: generate_until
