include: _hans.yaml
task: fsli_hans_manual_symbolic
tag: fsli_hans
variant: manual_symbolic
