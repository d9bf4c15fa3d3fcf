# Mixed prompts and mixed labels against two baselines. Run at 4, 8, 16 and 32 shots.
# The paper's "Minimal Prompts" row is the symbolic variant.
tasks:
  - fsli_hans_manual
  - fsli_hans_symbolic
  - fsli_hans_mixed_prompts
  - fsli_hans_mixed_labels
  - fsli_paws_qqp_manual
  - fsli_paws_qqp_symbolic
  - fsli_paws_qqp_mixed_prompts
  - fsli_paws_qqp_mixed_labels
  - fsli_sst2_manual
  - fsli_sst2_symbolic
  - fsli_sst2_mixed_prompts
  - fsli_sst2_mixed_labels
num_fewshot: 4
