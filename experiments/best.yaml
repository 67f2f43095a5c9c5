# @package _global_
# Which network predicts this data best? See docs/best.md.
hidden: 2
width: 64
activation: silu
ensemble: 5
epochs: 300
patience: 25
beta_2: 0.95
class_weight: auto
repeats: 3
pick: score

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      bins: 0,8
