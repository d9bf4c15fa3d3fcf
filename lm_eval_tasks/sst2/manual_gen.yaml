include: manual.yaml
task: fsli_sst2_manual_gen
tag: fsli_sst2_gen
output_type: generate_until
