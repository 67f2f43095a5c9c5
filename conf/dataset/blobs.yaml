# Three round clouds
name: blobs
n_samples: 1000
noise: 1.0
