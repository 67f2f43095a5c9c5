# A circle inside another of twice the radius
name: circles
n_samples: 1000
noise: 0.1
