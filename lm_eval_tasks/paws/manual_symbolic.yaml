include: _paws.yaml
task: fsli_paws_manual_symbolic
tag: fsli_paws
variant: manual_symbolic
