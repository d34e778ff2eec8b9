"""Make the examples that came from a folder match it again."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from lookalike.collection.enrolment import digest_if_readable, embed_labelled, origin_of, stamp, store_examples
from lookalike.collection.stores import Keeping, NewPicture, Store, StoredPicture
from lookalike.core.progress import Progress
from lookalike.datasets.labelled import LabelledPicture
from lookalike.errors import PictureError
from lookalike.images import box_digest
from lookalike.models import Model
from lookalike.results import Changes


def sync_folder(
    store: Store,
    model: Model,
    folder: Path,
    listed: list[LabelledPicture],
    progress: Progress | None,
    keeping: Keeping | None,
) -> Changes:
    """Additions come before removals, so that an interruption never leaves a label without its examples."""
    root = os.path.join(origin_of(folder)[0] or "", "")  # noqa: PTH118 (for the closing separator)
    stored = {picture.digest: picture for picture in store.pictures("example")}
    # Boxes that were drawn elsewhere on a folder's photos are followed only once it has annotations of its own.
    has_boxes = any(picture.box for picture in listed)
    followed = {
        digest
        for digest, p in stored.items()
        if (p.box if has_boxes else p.is_file) and (p.path or "").startswith(root)
    }
    digests = list(_digests(listed))
    wanted = set(zip(digests, (picture.label for picture in listed), strict=True))
    to_add, updates, seen = [], [], set()
    for picture, digest in zip(listed, digests, strict=True):
        old = stored.get(digest or "")
        has_moved = old and digest in followed and (digest, old.label) not in wanted
        if old and digest not in seen and (old.label == picture.label or has_moved):
            seen.add(digest)
            # An example from elsewhere keeps its origin, or it would go when its twin in this folder does.
            is_ours = digest in followed or _moved_with_folder(old, picture.path, folder)
            updates.append(old._replace(label=picture.label, path=origin_of(picture.path)[0]) if is_ours else old)
        else:
            to_add.append((picture.label, picture.image))
    if changed := [picture for picture in updates if picture != stored[picture.digest]]:
        moved = {picture.id: picture for picture in changed}
        with store.transaction(write=True):  # another writer may have removed some meanwhile
            store.save([moved[picture.id] for picture in store.with_ids(list(moved))])
    unreadable = set()

    def noting_unreadable() -> Iterator[NewPicture | PictureError]:
        for (_, path), outcome in zip(to_add, embed_labelled(model, to_add, progress, keeping), strict=True):
            if isinstance(outcome, PictureError):
                unreadable.add(origin_of(path)[0])
            yield outcome

    changes = store_examples(store, stamp(model), noting_unreadable())
    # A file that is unreadable now, perhaps half copied, keeps its old example.
    missing = [stored[digest] for digest in followed - seen if stored[digest].path not in unreadable]
    obstacles = {picture: _obstacle(Path(picture.path or ""), Path(root)) for picture in missing}
    if gone := [picture for picture in missing if not obstacles[picture]]:
        store.delete(gone)
    relabelled = sum(picture.label != stored[picture.digest].label for picture in changed)
    return replace(
        changes,
        unchanged=changes.unchanged + len(updates) - relabelled,
        removed=len(gone),
        relabelled=relabelled,
        errors=(*changes.errors, *sorted(set(filter(None, obstacles.values())))),
    )


def _digests(listed: list[LabelledPicture]) -> Iterator[str | None]:
    digest_of_file = lru_cache(1)(digest_if_readable)  # a photo's boxes lie side by side
    for picture in listed:
        whole = digest_of_file(picture.path)
        yield box_digest(whole, picture.box) if whole and picture.box else whole


def _moved_with_folder(old: StoredPicture, file: Path, folder: Path) -> bool:
    """Whether an example had the same place in a folder that is no longer there."""
    was, place = Path(old.path or ""), file.parts[len(folder.parts) :]
    is_in_same_place = was.is_absolute() and was.parts[-len(place) :] == place
    return is_in_same_place and not os.path.exists(was.parents[len(place) - 1])  # noqa: PTH110 (False if unreadable)


def _obstacle(file: Path, root: Path) -> str | None:
    """Why a file that was not listed may still exist. A drive that is not mounted shows as nothing, or as empty."""
    for part in reversed([file, *file.parents][: len(file.relative_to(root).parts)]):
        try:
            if part.is_symlink() and not (part.is_file() or (part.is_dir() and any(part.iterdir()))):
                return (
                    f"{part} is a link to {part.readlink()}, which is missing or empty, so its examples were kept. "
                    "Mount that drive, or delete the link to have them removed."
                )
            if part == file and part.is_file():
                part.open("rb").close()
        except OSError as error:
            return f"{part} cannot be read ({error.strerror}), so its examples were kept. Check it and sync again."
    return None
