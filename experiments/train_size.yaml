# @package _global_
# How many examples does it take before a network stops overfitting?

width: 64

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      train_size: 20,50,100,200,500,1000
