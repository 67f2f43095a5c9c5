# @package _global_
# Why does a deep sigmoid network not learn, where a deep ReLU network does?

optimizer: sgd
learning_rate: 0.01
epochs: 60
measure: [gradients]

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      hidden: 2,8
      activation: sigmoid,relu
