# AugPOD, sections 3.2 and 3.4: COCO weights cut to the challenge's classes, trained on COCO and
# virtual rooms together. The paper gives no strengths for its augmentation.
model: maskrcnn
classes: [bottle, cup, knife, bowl, wine glass, fork, spoon, banana, apple, orange, cake,
  potted plant, mouse, keyboard, laptop, cell phone, book, clock, chair, dining table, couch,
  bed, toilet, television, microwave, toaster, refrigerator, oven, sink, person]
dropout: 0.5

brightness: 0.5
noise: 10
gamma: 0.4
correct_examples: false  # the paper applies gamma at test time only

steps: 87500
batch_size: 2
optimizer: sgd
learning_rate: 0.001
momentum: 0.9
weight_decay: 0.0001
warmup_steps: 500
schedule: step
decay_steps: [140000]  # the paper's too, though its final model stopped before it
max_gradient_norm: 0

checkpoint_every: 2500
validate_every: 10000
