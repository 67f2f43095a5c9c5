# @package _global_
# Can a network without a hidden layer learn exclusive or?
defaults:
  - override /dataset: xor

width: 8

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      hidden: 0,1
