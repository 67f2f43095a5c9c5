# @package _global_
# What does adding units do on a small, noisy training set?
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
      width: 1,2,4,8,16,32,64,128
