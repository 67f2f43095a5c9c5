"""What a sweep can train, behind one protocol: the network, and any scikit-learn estimator."""
