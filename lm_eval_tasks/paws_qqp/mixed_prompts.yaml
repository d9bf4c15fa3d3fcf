include: _paws_qqp.yaml
task: fsli_paws_qqp_mixed_prompts
tag: fsli_paws_qqp
variant: mixed_prompts
