# A noisy curve of one input
name: sine
n_samples: 1000
noise: 0.3
