"""MLflow's own server, with a script and a style added to its page. Run as `app.py HOST PORT`.

`mlflow server` takes only apps that are registered at installation, so this sets what it would.
"""

import os
import sys
from pathlib import Path

import uvicorn
from flask import request
from mlflow.server import app, constants
from mlflow.server.fastapi_app import create_fastapi_app
from mlflow.server.handlers import initialize_backend_stores

HERE = Path(__file__).parent


def page_with_additions() -> str | None:
    if request.path != "/":
        return None
    page = Path(str(app.static_folder), "index.html").read_text("utf-8")
    script, style = ((HERE / name).read_text("utf-8") for name in ("page.js", "page.css"))
    return page.replace("</head>", f"<script>{script}</script><style>{style}</style></head>", 1)


def serve(host: str, port: int) -> None:
    uri, artifacts = os.environ["MLFLOW_BACKEND_STORE_URI"], "mlflow-artifacts:/"
    os.environ |= {
        constants.BACKEND_STORE_URI_ENV_VAR: uri,
        constants.REGISTRY_STORE_URI_ENV_VAR: uri,
        constants.ARTIFACT_ROOT_ENV_VAR: artifacts,
        constants.SERVE_ARTIFACTS_ENV_VAR: "true",
        constants.ARTIFACTS_DESTINATION_ENV_VAR: os.environ.get(
            "MLFLOW_ARTIFACTS_DESTINATION", "./mlartifacts"
        ),
    }
    initialize_backend_stores(uri, uri, artifacts)
    app.before_request(page_with_additions)
    uvicorn.run(create_fastapi_app(app), host=host, port=port, access_log=False)


if __name__ == "__main__":
    serve(sys.argv[1], int(sys.argv[2]))
