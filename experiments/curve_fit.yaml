# @package _global_
# What do too stiff, right and too wiggly look like on a noisy curve?
defaults:
  - override /dataset: sine

train_size: 60
activation: tanh
batch_size: null
learning_rate: 0.01
epochs: 4000

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      hidden: 0,[3],[64,64,64]
