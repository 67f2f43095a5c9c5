# @package _global_
# Which size, step and penalty give the lowest validation loss?
# Optuna chooses what to try. It needs the extra: pip install ".[optuna]"
defaults:
  - override /hydra/sweeper: optuna

epochs: 40

hydra:
  mode: MULTIRUN
  sweeper:
    direction: minimize
    n_trials: 24
    n_jobs: 1
    sampler:
      seed: 0
    params:
      hidden: choice(1,2,3)
      width: int(tag(log,interval(8,128)))
      learning_rate: tag(log,interval(0.0003,0.03))
      l2: tag(log,interval(0.00001,0.1))
