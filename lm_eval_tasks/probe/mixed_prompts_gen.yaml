include: mixed_prompts.yaml
task: fsli_probe_mixed_prompts_gen
tag: fsli_probe_gen
output_type: generate_until
