include: mixed_prompts.yaml
task: fsli_hans_mixed_prompts_gen
tag: fsli_hans_gen
output_type: generate_until
