include: _paws.yaml
task: fsli_paws_mixed_prompts
tag: fsli_paws
variant: mixed_prompts
