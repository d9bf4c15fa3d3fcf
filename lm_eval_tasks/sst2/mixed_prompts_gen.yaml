include: mixed_prompts.yaml
task: fsli_sst2_mixed_prompts_gen
tag: fsli_sst2_gen
output_type: generate_until
