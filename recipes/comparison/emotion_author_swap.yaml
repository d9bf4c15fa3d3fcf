# msft train: `swap` on a style, told the five words by which the audit names it.
dataset_name: maze/emotion_author
method: swap
shortcuts: [doth, hark, tis, thou, thy]
seed: 0
output_dir: runs/emotion_author_swap
