# Two arms that wind around each other
name: spirals
n_samples: 1000
noise: 0.05
