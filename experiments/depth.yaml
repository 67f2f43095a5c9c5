# @package _global_
# What does adding layers do on a small, noisy training set?
defaults:
  - override /dataset: moons

dataset:
  n_samples: 2000
  noise: 0.3
train_size: 150
width: 16
epochs: 1000

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      hidden: 0,1,2,4,8
