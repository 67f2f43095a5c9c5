# @package _global_
# Does the error fall again once a network has more parameters than training rows?
# With 100 rows of 10 inputs, that point lies between widths 8 and 12.
defaults:
  - override /dataset: friedman1

dataset:
  noise: 2.0
train_size: 100
batch_size: null
learning_rate: 0.01
epochs: 10000

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      width: 1,2,4,6,8,12,16,32,64,256
