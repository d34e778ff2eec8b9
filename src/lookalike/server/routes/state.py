"""What a client polls to follow changes."""

from fastapi import APIRouter

from lookalike.server.schemas import State
from lookalike.server.service import TheWorkspace

router = APIRouter(tags=["gallery"])


@router.get("/state")
def state(workspace: TheWorkspace) -> State:
    """Tokens that change when the gallery or the inspector does. It costs the same at any size."""
    inspector = workspace.status_of(workspace.inspector) if workspace.inspector else None
    return State(workspace.status_of(workspace.gallery), inspector)
