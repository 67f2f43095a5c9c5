# @package _global_
# How much of a penalty on the weights cures overfitting, and how much causes underfitting?
defaults:
  - override /dataset: moons

dataset:
  n_samples: 2000
  noise: 0.3
train_size: 150
hidden: 3
width: 64
epochs: 1000

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      l2: 0,0.0001,0.001,0.01,0.1,1
