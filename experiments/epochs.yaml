# @package _global_
# How long should a large network train on a small, noisy training set?
defaults:
  - override /dataset: moons

dataset:
  n_samples: 2000
  noise: 0.3
train_size: 150
hidden: 3
width: 64
learning_rate: 0.001

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      epochs: 1,3,10,30,100,300,1000,3000
