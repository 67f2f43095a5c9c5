# @package _global_
# Which network predicts this data best? See docs/best.md.
hidden: 2
width: 48
activation: silu
ensemble: 10
epochs: 300
patience: 15
weight_decay: 0.1
beta_2: 0.95
class_weight: auto
repeats: 3
pick: score
refit: all

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      bins: 0,16
