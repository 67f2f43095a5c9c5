# Two interleaved half circles
name: moons
n_samples: 1000
noise: 0.25
