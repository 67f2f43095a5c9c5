# @package _global_
# As a network widens, how much of its error is bias and how much is variance?
defaults:
  - override /dataset: friedman1

train_size: 150
activation: tanh
epochs: 500
repeats: 20
measure: [bias_variance]

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      width: 1,2,4,8,16,32,64
