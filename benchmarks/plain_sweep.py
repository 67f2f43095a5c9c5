"""What a careful user writes today: Hydra's joblib launcher, scikit-learn's MLP and MLflow."""

import os
import time

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"

from unittest.mock import patch

import hydra
import numpy as np
from hydra.core.config_store import ConfigStore
from mlflow import MlflowClient
from mlflow.entities import Metric, Param
from omegaconf import DictConfig
from sklearn import datasets
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

URI = "sqlite:///mlflow.db"
DEFAULTS = {"dataset": "digits", "hidden": 1, "width": 32, "activation": "relu", "epochs": 100}
CURVES = ["loss/train", "accuracy/train", "loss/val", "accuracy/val"]
ConfigStore.instance().store("config", DEFAULTS)


@hydra.main(None, "config", "1.3")
def job(config: DictConfig) -> None:
    if config.dataset == "moons":
        X, y = datasets.make_moons(1000, noise=0.25, random_state=0)
    else:
        X, y = getattr(datasets, f"load_{config.dataset}")(return_X_y=True)
    X, _, y, _ = train_test_split(np.float32(X), y, test_size=0.2, stratify=y, random_state=0)
    classes, curves = np.unique(y), np.zeros((5, config.epochs, 4))
    for repeat in range(5):
        X_train, X_val, y_train, y_val = train_test_split(X, y, stratify=y, random_state=repeat)
        scaler = StandardScaler().fit(X_train)
        sides = [(scaler.transform(X_train), y_train), (scaler.transform(X_val), y_val)]
        sizes = (config.width,) * config.hidden
        net = MLPClassifier(
            sizes, config.activation, batch_size=32, learning_rate_init=0.003, random_state=repeat
        )
        for epoch in range(config.epochs):
            net.partial_fit(*sides[0], classes=classes)
            for at, (inputs, labels) in enumerate(sides):
                p = net.predict_proba(inputs)
                curves[repeat, epoch, 2 * at] = -np.log(p[np.arange(len(p)), labels] + 1e-12).mean()
                curves[repeat, epoch, 2 * at + 1] = np.mean(p.argmax(axis=1) == labels)

    client, now = MlflowClient(URI), int(time.time() * 1000)
    run_id = client.create_run("0").info.run_id
    metrics = [
        Metric(name, float(value), now, epoch)
        for epoch, values in enumerate(curves.mean(axis=0), 1)
        for name, value in zip(CURVES, values, strict=True)
    ]
    client.log_batch(run_id, metrics, [Param(key, str(value)) for key, value in config.items()])
    client.set_terminated(run_id)


if __name__ == "__main__":
    MlflowClient(URI).search_experiments()  # or the workers race to create the database
    with patch("argparse.ArgumentParser._check_help"):  # it refuses one of Hydra's help texts
        job()
