# @package _global_
# How deep can a network be and still train, with and without residual connections?

width: 16
epochs: 40
repeats: 3
measure: [gradients]

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      hidden: 3,12,24,48
      residual: false,true
