# @package _global_
# Which activations untangle two spirals in the same number of epochs?
defaults:
  - override /dataset: spirals

hidden: 2
width: 16
epochs: 150

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      activation: identity,sigmoid,tanh,relu,leaky_relu,elu,silu
