include: _paws_qqp.yaml
task: fsli_paws_qqp_manual_symbolic
tag: fsli_paws_qqp
variant: manual_symbolic
