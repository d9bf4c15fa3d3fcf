include: _sst2.yaml
task: fsli_sst2_mixed_prompts
tag: fsli_sst2
variant: mixed_prompts
