"""What the page follows, and the choice of an empty gallery's model."""

from fastapi import APIRouter

from lookalike.gallery import Gallery
from lookalike.models import Model, catalogue, faces, weights
from lookalike.server.failures import Refusal
from lookalike.server.schemas import Choice, State, Subject
from lookalike.server.service import Served, TheGallery, TheWorkspace, heavy
from lookalike.server.settings import Settings
from lookalike.server.workspace import warm_up

router = APIRouter(tags=["monitoring"])

_MODELS: dict[Subject, str] = {"things": catalogue.default_name(), "people": faces.NAME}


@router.get("/state")
def state(service: Served, workspace: TheWorkspace) -> State:
    """Tokens that change when the gallery or the inspector does. It costs the same at any size."""
    gallery, inspector, settings = workspace.gallery, workspace.inspector, service.settings
    return State(
        workspace.status_of(gallery, settings),
        workspace.status_of(inspector, settings) if inspector else None,
        _open_choice(gallery, settings),
        list(weights.under_way.values()),
    )


@router.put("/model", status_code=204)
@heavy(slow=True)
def choose_model(service: Served, gallery: TheGallery, choice: Choice) -> None:
    """Choose what an empty gallery is for. It answers once that model has been downloaded."""
    if _open_choice(gallery, service.settings) is None:
        raise Refusal(409, "model_chosen", "The gallery's model is settled: it has examples, or the server names one.")
    gallery.reembed(Model.load(_MODELS[choice.subject], device=gallery.model.device))
    warm_up(gallery)


def _open_choice(gallery: Gallery, settings: Settings) -> Subject | None:
    if not settings.offers_models or not gallery.is_empty():
        return None
    return next((subject for subject, name in _MODELS.items() if name == gallery.model.reference), None)
