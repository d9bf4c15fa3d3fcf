# GPT-2 on Emotion author, beside the paper's Tables 3 and 10.
dataset_name: maze/emotion_author
model_name_or_path: openai-community/gpt2
methods: [stretch]
seeds: [0]
num_train_epochs: 2
embedder: word_embeddings
output_dir: runs/gpt2
