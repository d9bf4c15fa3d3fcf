class: !function lm_eval_tasks.task.FSLITask
corpus: !function lm_eval_tasks.hans.data.load
questions:
  - Does sentence 1 entail sentence 2?
  - If sentence 1 is true, must sentence 2 be true as well?
  - Can sentence 2 be inferred from sentence 1?
constraint: Judge by what the sentences mean, not by the words that they share.
natural_labels: [["Yes", "No"], ["True", "False"], [Entailment, Non-entailment]]
metadata:
  version: 1.0
