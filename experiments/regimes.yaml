# @package _global_
# What do an underfit, a good and an overfit network look like, side by side?
defaults:
  - override /dataset: moons

dataset:
  n_samples: 2000
  noise: 0.3
train_size: 150
hidden: 2
activation: tanh
learning_rate: 0.01
epochs: 600

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      width: 1,4,96
