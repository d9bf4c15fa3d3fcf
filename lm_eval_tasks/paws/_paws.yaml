class: !function lm_eval_tasks.task.FSLITask
corpus: !function lm_eval_tasks.paws.data.load
questions:
  - Do sentence 1 and sentence 2 mean the same thing?
  - Is sentence 2 a paraphrase of sentence 1?
  - Do the two sentences state the same facts?
constraint: Judge by what the sentences mean, not by the words that they share.
natural_labels: [["Yes", "No"], ["True", "False"], [Paraphrase, Non-paraphrase]]
metadata:
  version: 1.0
