include: _paws.yaml
task: fsli_paws_manual
tag: fsli_paws
variant: manual
