# @package _global_
# How many hidden units does the textbook perceptron network need on your file?
# Give it dataset.path=... and, if there is one, dataset.val_path=...
defaults:
  - override /dataset: file

activation: sigmoid
loss: squared_error
optimizer: sgd
learning_rate: 0.1
momentum: 0.0
batch_size: 1
shuffle: false
init: uniform
scale: minmax
epochs: 75
repeats: 5

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      width: range(5,45,5)
