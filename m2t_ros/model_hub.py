"""Downloads models from the Hugging Face Hub at pinned revisions. A completed download is never checked again."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from m2t_ros.errors import ModelError
from m2t_ros.files import write_atomically

PINNED_REVISIONS = {
    "google/owlvit-base-patch32": "cbc355fb364588351c5d51c7f74465e8e7ec6f72",
    "facebook/sam2.1-hiera-tiny": "de431c4043854a71d8101e17995dfe596bf101a5",
    "google/siglip-base-patch16-224": "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    "facebook/dinov2-small": "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "HuggingFaceTB/SmolVLM-256M-Instruct": "d039ab0d4b9311b617e8ffec1d06c8464364aeb3",
    "Ruicheng/moge-2-vits-normal-onnx": "e50ffda41565591092adea54c6ac83d6212e1e23",
}
TRANSFORMERS_FILES = ("*.json", "*.jinja", "*.model", "*.txt", "*.safetensors")
HUB_TIMEOUT_S = 5


def get_cache_directory() -> Path:
    """Return the directory of exported graphs, engines and download records."""
    return Path(os.environ.get("M2T_CACHE") or user_cache_path("m2t"))


def get_revision(name: str) -> str:
    """Return the pinned commit of a default model, and "main" for any other."""
    return PINNED_REVISIONS.get(name, "main")


def resolve_model(name: str, allow_patterns: Sequence[str] = TRANSFORMERS_FILES) -> Path:
    """Return the directory of the model `name`, which is a directory or a hub name.

    The files that match `allow_patterns` are downloaded unless an earlier download of them completed.
    Raises ModelError if they are not on disk and cannot be downloaded.
    """
    directory = Path(name).expanduser()
    if directory.is_dir():
        return directory
    record_path = get_cache_directory() / "downloads" / f"{name.replace('/', '--')}@{get_revision(name)}"
    with suppress(OSError):
        snapshot_directory = Path(record_path.read_text())
        if snapshot_directory.is_dir():
            return snapshot_directory
    try:
        if not _is_hub_reachable(name):
            return _find_cached_snapshot(name)
        directory = _download_snapshot(name, allow_patterns)
    except Exception as error:  # the hub client, its HTTP library and the file system raise different types
        reason = str(error).strip().partition("\n")[0]
        raise ModelError(f"Cannot download the model {name} ({type(error).__name__}: {reason})") from error
    with suppress(OSError):  # with a read-only cache, the download is checked again at the next start
        record_path.parent.mkdir(parents=True, exist_ok=True)
        with write_atomically(record_path) as temporary_path:
            temporary_path.write_text(str(directory))
    return directory


def _is_hub_reachable(name: str) -> bool:
    """Send one request without retries, because a download retries for minutes when the machine is offline."""
    from huggingface_hub import model_info

    try:
        model_info(name, revision=get_revision(name), timeout=HUB_TIMEOUT_S)
    except Exception:
        return False
    return True


def _find_cached_snapshot(name: str) -> Path:
    """Return the snapshot that another program downloaded to the hub's cache, at the pinned revision if possible."""
    from huggingface_hub import snapshot_download

    for revision in (get_revision(name), "main"):
        with suppress(FileNotFoundError):
            return Path(snapshot_download(name, revision=revision, local_files_only=True))
    raise FileNotFoundError("it is not a directory or in the cache, and the hub is unreachable or refuses it")


def _download_snapshot(name: str, allow_patterns: Sequence[str]) -> Path:
    from huggingface_hub import snapshot_download

    return Path(
        snapshot_download(name, revision=get_revision(name), allow_patterns=list(allow_patterns), max_workers=1)
    )
