# Four clouds; opposite corners share a class
name: xor
n_samples: 1000
noise: 0.15
