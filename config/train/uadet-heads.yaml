# Gives FCOS weights UADET's sigma and refinement. FCOS itself stays as it is, so the data should
# hold classes that it already knows. This recipe is ours: the paper trains all parts together.
model: uadet
freeze: fcos

steps: 5000
batch_size: 4
optimizer: adamw
learning_rate: 0.0005
weight_decay: 0.05

validate_every: 1000
