# Set any key on the command line (width=64), or sweep it (-m width=8,64).
defaults:
  - _self_
  - dataset: digits
  - experiment: null

# The model
estimator: network   # network, linear, svm, forest, neighbours, boosting, or module.name
params: {}           # its parameters, or your own functions' keywords, each as params.NAME

# The network
hidden: 1            # hidden layers; 0 is none, and [64,32] gives each layer's width
width: 32            # units in each hidden layer
residual: false      # a hidden layer adds its input to its output, where their widths are equal
activation: relu     # sigmoid, tanh, relu, leaky_relu, elu, silu, identity, or module.name
init: auto           # auto, he, glorot, uniform, or module.name
loss: auto           # auto, cross_entropy, squared_error, poisson, or module.name
ensemble: 1          # this many networks, averaged; with patience, each stops on another fold

# Training
epochs: 100          # exactly this many, unless patience is set
patience: null       # stop after this many epochs without a better validation loss
batch_size: 32       # null is the whole set
shuffle: true        # a new order of rows in each epoch
optimizer: adam      # sgd, adam, lbfgs, or module.name
learning_rate: 0.003 # the size of a step
schedule: constant   # constant, invscaling, cosine, adaptive, or module.name
momentum: 0.9        # for sgd; 0 is plain gradient descent
nesterov: false      # for sgd
beta_1: 0.9          # for adam
beta_2: 0.999        # for adam
epsilon: 1.0e-8      # for adam
l2: 0.0              # penalty on the weights
weight_decay: 0.0    # as in AdamW: each step shrinks the weights by learning_rate times this
dropout: 0.0         # share of hidden units silenced in training
class_weight: null   # balanced, {class:weight}, or auto: balanced if the metric counts classes alike

# The data
scale: standard      # standard, minmax, none
bins: 0              # further inputs for each column of numbers, one for each quantile bin
jumps: 0             # further inputs where the target jumps: at so many splits of a tree
clip: false          # hold numbers within the range that was trained on
repeats: 5           # each draws its own validation rows and initial weights
seed: 0              # for the splits, the weights and generated data
train_size: null     # use only this many, or this share, of the training rows
label_noise: 0.0     # share of training labels replaced by a wrong class
metric: auto         # accuracy, balanced_accuracy, f1, roc_auc, average_precision, log_loss,
                     # r2, rmse, mae, or a scorer as module.name
measure: []          # by epoch: weight_norm, dead_units, sharpness, or module.name;
                     # once: gradients, bias_variance

# The run
pick: smallest       # the winner: the smallest network that scores as well as any, or by score
refit: tested        # the saved model: the one that was tested, or all: fitted again on every row
references: auto     # the models to compare with: auto, none, or a list of estimators' names
figures: false       # also write each figure as PNG, SVG and PDF
n_jobs: null         # threads; null is every usable core
resume: false        # train only what the store does not hold yet
dry_run: false       # list what would be trained, and write nothing
tracking:
  uri: null          # null is MLFLOW_TRACKING_URI, or else sqlite:///mlflow.db
  experiment: nnexp  # the MLflow experiment
