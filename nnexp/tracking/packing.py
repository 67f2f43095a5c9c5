"""A pipeline as bytes, in skops's format, which cannot run code as it loads."""

from zipfile import BadZipFile

import skops.io
from sklearn.pipeline import Pipeline

from nnexp.estimators.base import MODEL_FORMAT
from nnexp.tracking.location import StoreError
from nnexp.tracking.records import PackedPipeline

# These names are part of the stored format: a model saved today must find them tomorrow.
TRUSTED_TYPES = [
    "nnexp.data.tables.columns.TableCleaner",
    "nnexp.estimators.classifier.NeuralNetworkClassifier",
    "nnexp.estimators.regressor.NeuralNetworkRegressor",
    "nnexp.network.NeuralNetwork",
    "numpy.dtype",
]


def pack(pipeline: Pipeline) -> PackedPipeline:
    content = skops.io.dumps(pipeline)
    unpack(content)  # fail now, rather than when someone needs the model
    return PackedPipeline(content, TRUSTED_TYPES, MODEL_FORMAT)


def unpack(content: bytes) -> Pipeline:
    try:
        return skops.io.loads(content, TRUSTED_TYPES)
    except BadZipFile as error:
        raise StoreError(f"The stored model is damaged: {error}. Run the sweep again.") from error
