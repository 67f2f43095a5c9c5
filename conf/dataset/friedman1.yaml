# A regression on 10 inputs, of which 5 matter
name: friedman1
n_samples: 1000
noise: 1.0
