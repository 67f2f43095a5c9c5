# @package _global_
# Can a network that has memorised its training rows still find the rule behind them?
defaults:
  - override /dataset: modular

width: 128
scale: none
batch_size: null
learning_rate: 0.01
repeats: 3

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      weight_decay: 0,1
      epochs: 300,1000,6000
