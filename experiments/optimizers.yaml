# @package _global_
# Which optimizer is best, when each gets its own best learning rate? Lion is in nnexp/ideas.py.

epochs: 30
repeats: 10

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      optimizer: sgd,adam,nnexp.ideas.lion
      learning_rate: 0.0003,0.001,0.003,0.01,0.03,0.1
      dataset: digits,breast_cancer,spirals,friedman1
