include: _paws_qqp.yaml
task: fsli_paws_qqp_manual
tag: fsli_paws_qqp
variant: manual
