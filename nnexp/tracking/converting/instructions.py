"""What an export's README says of its ONNX model. Users' names stay out of the programs."""

import onnx
from sklearn.pipeline import Pipeline

from nnexp.tracking.converting.cleaning import long_numbers
from nnexp.tracking.converting.model import class_names

FOR_TABLE = """\
```python
import csv
import unicodedata

import numpy as np
import onnxruntime

WORDS = {"true": 1, "false": 0} | dict.fromkeys(["", "?", "na", "n/a", "null"], np.nan)

session = onnxruntime.InferenceSession("model.onnx")
with open("new.csv", newline="", encoding="utf-8-sig") as file:
    rows = list(csv.DictReader(file))
inputs = {}
for column in session.get_inputs():
    cells = [unicodedata.normalize("NFKC", row[column.name]).strip() for row in rows]
    if column.type == "tensor(float)":
        inputs[column.name] = np.array([[WORDS.get(it.lower(), it)] for it in cells], np.float32)
    else:
        inputs[column.name] = np.array([[it] for it in cells], object)
outputs = session.run(None, inputs)
print(*outputs, sep="\\n")
```

Each input has the shape rows × 1. Numbers are plain: 12 for 12 kg, 0.05 for 5%, and 1.5 for 1:30.
"""
FOR_ARRAY = """\
```python
import numpy as np
import onnxruntime

session = onnxruntime.InferenceSession("model.onnx")
X = np.loadtxt("new.csv", np.float32, delimiter=",", skiprows=1, ndmin=2)
outputs = session.run(None, {"X": X})
print(*outputs, sep="\\n")
```

`X` has the columns above, in that order, and no gaps.
"""


def program(pipeline: Pipeline) -> str:
    return FOR_ARRAY if pipeline["clean"].gives_array else FOR_TABLE


def inputs_and_outputs(pipeline: Pipeline, model: onnx.ModelProto) -> list[str]:
    cleaner = pipeline["clean"]
    long = long_numbers(cleaner)
    kinds = {
        "float32, with NaN for a gap": [name for name in cleaner.numbers if name not in long],
        "numbers as text, as float32 has too few digits for them": long,
        "dates as text, such as 2024-12-31 or 2024-12-31 23:59:59, in UTC": cleaner.dates,
        "text, which is empty for a gap": cleaner.categories,
    }
    lines = [f"Inputs of {kind}: {', '.join(names)}." for kind, names in kinds.items() if names]
    outputs = f"Outputs: {', '.join(it.name for it in model.graph.output)}."
    if names := class_names(pipeline):
        outputs += f" The classes are, in order: {', '.join(names)}."
    if getattr(pipeline, "calibration_", None):
        outputs += " The label is the answer of predict, which need not be the likeliest class."
    return [outputs] if cleaner.gives_array else [*lines, outputs]
