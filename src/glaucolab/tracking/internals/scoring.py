"""MLflow's scoring server, in this one process."""

import json
from types import SimpleNamespace
from typing import Any

import mlflow.models
import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import ModelSignature
from mlflow.pyfunc import PyFuncModel, scoring_server
from mlflow.types.schema import AnyType, ColSpec, Schema
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from glaucolab.model.storage.runtime import Model
from glaucolab.model.storage.runtime.manifest import ModelError, NoCovariates, NoImages
from glaucolab.tracking.servers import HOST

LARGEST_REQUEST = 256_000_000  # bytes


def scoring_app(model: Model) -> ASGIApp:
    """MLflow's scoring server around a model that is already loaded."""

    def predict(rows: pd.DataFrame) -> pd.DataFrame:
        try:
            return model.predict(rows)
        except (NoImages, NoCovariates) as error:  # MLflow passes on only its own errors' text.
            raise MlflowException.invalid_parameter_value(str(error)) from error
        except ModelError as error:
            raise MlflowException(str(error)) from error

    # Told that images are binary, MLflow would refuse a whole request for one cell that is not.
    covariates = [covariate["name"] for covariate in model.manifest.covariates]
    columns = [ColSpec(AnyType(), name, required=False) for name in ("image", *covariates)]
    signature = ModelSignature(Schema([*columns]))
    app = scoring_server.init(
        PyFuncModel(mlflow.models.Model(signature=signature), SimpleNamespace(predict=predict))
    )
    # Innermost, or MLflow's own middleware would turn the refusal into a server error.
    app.user_middleware.append(Middleware(RequestBodyLimitMiddleware, LARGEST_REQUEST))
    app.user_middleware.append(Middleware(_reading_records, covariates))
    # Keeps a web page from reaching the server under a name of its own.
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=[HOST, "localhost"])
    return app


def _reading_records(app: ASGIApp, covariates: list[str]) -> ASGIApp:
    async def rewrite(scope: Scope, receive: Receive, send: Send) -> None:
        async def records() -> Message:
            body = await Request(scope, receive).body()
            body = await run_in_threadpool(_as_records, body, covariates)
            return {"type": "http.request", "body": body}

        await app(scope, records, send)

    return rewrite


def _as_records(body: bytes, covariates: list[str]) -> bytes:
    """Any of MLflow's lists of images as `dataframe_records`, with one record for each item.

    MLflow's own reading pads every image to the longest, and drops an item that has no image,
    which would give each later answer to the wrong eye.
    """
    try:
        ((kind, items),) = ((k, v) for k, v in json.loads(body).items() if k != "params")
    except (ValueError, AttributeError):
        return body  # MLflow reads it, or says what is wrong with it.
    if kind not in ("inputs", "instances", "dataframe_records"):
        return body
    if isinstance(items, dict):  # A list for each column. One of another length counts as absent.
        given = {name: _listed(items[name]) for name in covariates if name in items}
        images = _listed(items.get("image"))
        items = [
            {"image": image.get("image") if isinstance(image, dict) else image}
            | {name: cells[row] for name, cells in given.items() if len(cells) == len(images)}
            for row, image in enumerate(images)
        ]
    rows = [item if isinstance(item, dict) else {"image": item} for item in _listed(items)]
    records = [{"image": r.get("image")} | {n: r[n] for n in covariates if n in r} for r in rows]
    return json.dumps({"dataframe_records": records}).encode()


def _listed(items: object) -> list[Any]:
    return items if isinstance(items, list) else [items]
