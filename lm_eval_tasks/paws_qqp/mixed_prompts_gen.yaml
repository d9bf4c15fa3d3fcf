include: mixed_prompts.yaml
task: fsli_paws_qqp_mixed_prompts_gen
tag: fsli_paws_qqp_gen
output_type: generate_until
