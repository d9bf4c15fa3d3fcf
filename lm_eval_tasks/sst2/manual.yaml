include: _sst2.yaml
task: fsli_sst2_manual
tag: fsli_sst2
variant: manual
