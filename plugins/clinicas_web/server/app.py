"""The HTTP routes."""

from asyncio import wrap_future

from fastapi import HTTPException
from fastapi.responses import HTMLResponse
from starlette.routing import Router
from starlette.types import ASGIApp

from clinicas import Document, Pipeline, limits
from clinicas_web.page import render_page
from clinicas_web.server.annotate_route import create_annotate_route, describe_operation
from clinicas_web.server.annotation_pool import AnnotationPool
from clinicas_web.server.base_app import create_base_app
from clinicas_web.server.model_manager import ModelManager
from clinicas_web.server.recommender import Recommender
from clinicas_web.server.schemas import Health, Prediction, PredictRequest, TrainRequest


def create_app(models: ModelManager, pool: AnnotationPool) -> ASGIApp:
    app = create_base_app()
    # The handlers' names appear in the log and in the OpenAPI operation IDs.
    base_pipeline = models.base_pipeline

    @app.get("/", response_class=HTMLResponse)
    async def paste() -> str:
        """A page to paste a note into."""
        return "".join(render_page("paste", base_pipeline.description or base_pipeline.name))

    @app.get("/health")
    async def health() -> Health:
        """The server's status, and the training status of each model."""
        return Health(pipeline=base_pipeline.name, models=models.get_statuses())

    @app.post("/inception/predict")
    @app.post("/inception/{target}/predict")
    async def predict(request: PredictRequest, target: str | None = None) -> Prediction:
        """Suggestions for one feature of a layer. `target` overrides the one implied by the feature's name."""

        def predict_suggestions() -> Prediction:
            pipeline = models.get_pipeline(request.metadata.model_name)
            recommender = Recommender(pipeline, request.type_system, request.metadata, target)
            xmi = recommender.predict_xmi(request.document, lambda doc: _annotate_document(pipeline, doc))
            return Prediction(document=xmi)

        return await wrap_future(models.executor.submit(predict_suggestions))

    @app.post("/inception/train", status_code=204, max_body_size=limits.TRAINING_REQUEST_BYTES)
    @app.post("/inception/{target}/train", status_code=204, max_body_size=limits.TRAINING_REQUEST_BYTES)
    async def train(request: TrainRequest, target: str | None = None) -> None:
        """Train this project's model for this layer, in the background. 429 means that it is being trained."""

        def queue_training() -> bool:
            # Validate only the first document: reading all of them could exceed INCEpTION's request timeout.
            Recommender(base_pipeline, request.type_system, request.metadata, target).read_gold(request.documents[:1])
            return models.queue_training(request, target)

        if not await wrap_future(models.executor.submit(queue_training)):
            raise HTTPException(429, "training is in progress; try again later")

    app.openapi()["paths"]["/annotate"] = {"post": describe_operation()}
    return Router([create_annotate_route(pool)], redirect_slashes=False, default=app)


def _annotate_document(pipeline: Pipeline, doc: Document) -> Document:
    pipeline.annotate([doc])
    if doc.error:
        raise HTTPException(500, doc.error)
    return doc
