include: manual.yaml
task: fsli_paws_qqp_manual_gen
tag: fsli_paws_qqp_gen
output_type: generate_until
