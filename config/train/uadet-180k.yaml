# UADET, section 3.1: the multi-scale schedule of its Table 1. The decay steps are FCOS's.
model: uadet
uadet_design: paper
start: imagenet
backbone: resnet50
dropout: 0
gamma: 1  # dark images stay as they are
input_size: 800
min_scale: 0.8  # a shorter side of 640 to 800 pixels

steps: 180000
batch_size: 16
optimizer: sgd
learning_rate: 0.01
momentum: 0.9
weight_decay: 0.0001
warmup_steps: 500
schedule: step
decay_steps: [120000, 160000]
max_gradient_norm: 0

checkpoint_every: 1000
validate_every: 10000
validation_images: 5000
best_by: map
