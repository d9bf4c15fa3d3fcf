include: _hans.yaml
task: fsli_hans_manual
tag: fsli_hans
variant: manual
