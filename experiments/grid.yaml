# @package _global_
# How do depth, width, activation and epochs act together?
defaults:
  - override /dataset: moons

dataset:
  n_samples: 2000
  noise: 0.3
train_size: 150
learning_rate: 0.01

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      hidden: 1,2,4
      width: 1,4,16,64
      activation: relu,tanh
      epochs: 5,50,500
