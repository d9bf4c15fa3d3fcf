include: mixed_prompts.yaml
task: fsli_paws_mixed_prompts_gen
tag: fsli_paws_gen
output_type: generate_until
