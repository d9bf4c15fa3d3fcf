include: manual.yaml
task: fsli_paws_manual_gen
tag: fsli_paws_gen
output_type: generate_until
