# A few hundred images of your own, starting from any model's weights.
brightness: 0.3
noise: 5
min_scale: 0.8

steps: 1000
batch_size: 4
optimizer: adamw
learning_rate: 0.0002
backbone_rate: 0.2
weight_decay: 0.05
warmup_steps: 50

checkpoint_every: 100
validate_every: 200
