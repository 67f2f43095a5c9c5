# @package _global_
# Under gradient descent on all rows, why does the loss's sharpness settle at 2 over the rate?

train_size: 300
hidden: 2
activation: tanh
loss: nnexp.ideas.half_squares
optimizer: sgd
momentum: 0.0
batch_size: null
epochs: 3000
repeats: 1
measure: [sharpness]

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      learning_rate: 0.3,0.4,0.5
