# @package _global_
# Which network predicts this data best? See docs/best.md.
hidden: 2
width: 96
activation: silu
dropout: 0.1
batch_size: 64
epochs: 200
patience: 25
class_weight: auto
repeats: 3
pick: score

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      bins: 0,8
