include: _hans.yaml
task: fsli_hans_mixed_prompts
tag: fsli_hans
variant: mixed_prompts
