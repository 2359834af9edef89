# UADET, section 3.1: the schedule of its ablations. The decay steps are FCOS's.
model: uadet
uadet_design: paper
start: imagenet
backbone: resnet50
dropout: 0
gamma: 1  # dark images stay as they are
input_size: 800

steps: 90000
batch_size: 16
optimizer: sgd
learning_rate: 0.01
momentum: 0.9
weight_decay: 0.0001
warmup_steps: 500
schedule: step
decay_steps: [60000, 80000]
max_gradient_norm: 0

checkpoint_every: 1000
validate_every: 10000
validation_images: 5000
best_by: map
