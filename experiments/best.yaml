# @package _global_
# Which network predicts this data best? See docs/best.md.
width: 48
activation: silu
ensemble: 5
epochs: 300
patience: 25
learning_rate: 0.008
schedule: adaptive
weight_decay: 0.04
beta_2: 0.95
class_weight: auto
bins: 4
repeats: 3
pick: score
refit: all

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      hidden: 0,2
      jumps: 0,32
