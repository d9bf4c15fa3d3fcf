# NFL at strengths that leave a small model room to learn in three epochs.
dataset_name: maze/emotion_word
methods: [nfl_co, nfl_cp]
method_options: [nfl_co.strength=1, nfl_cp.strength=0.1]
seeds: [0]
output_dir: runs/weak_nfl
