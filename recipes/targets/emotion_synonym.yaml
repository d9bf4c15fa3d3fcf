# Fifteen interchangeable phrases.
dataset_name: maze/emotion_synonym
methods: [erase]
shortcuts:
  - candidly
  - directly speaking
  - frankly speaking
  - honestly
  - if I'm being honest
  - in plain terms
  - in truth
  - plainly speaking
  - speaking candidly
  - to be direct
  - to be frank
  - to be honest
  - to come clean
  - to put it frankly
  - to tell the truth
output_dir: runs/emotion_synonym
