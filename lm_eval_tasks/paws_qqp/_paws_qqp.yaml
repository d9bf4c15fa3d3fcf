class: !function lm_eval_tasks.task.FSLITask
corpus: !function lm_eval_tasks.paws_qqp.data.load
questions:
  - Do sentence 1 and sentence 2 ask the same question?
  - Is sentence 2 a duplicate of the question in sentence 1?
  - Would one answer serve both of these questions?
constraint: Judge by what the questions ask, not by the words that they share.
natural_labels: [["Yes", "No"], ["True", "False"], [Duplicate, Non-duplicate]]
metadata:
  version: 1.0
