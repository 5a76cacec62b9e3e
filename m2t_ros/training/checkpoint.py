"""The state that resumes a training run exactly, in one atomically replaced file."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from m2t_ros.errors import InputError
from m2t_ros.files import write_atomically

CHECKPOINT_FILENAME = "checkpoint.safetensors"


class Checkpoint:
    """Stores `weights` under the keys "weight NAME", and the optimizer's tensors under "PARAMETER_INDEX NAME".

    The file's metadata holds `run_identity` under "run", and the remaining state as JSON under "rest".
    """

    def __init__(
        self, directory: Path, run_identity: str, weights: dict[str, Any], optimizer: Any, scheduler: Any
    ) -> None:
        self._path = directory / CHECKPOINT_FILENAME
        self._run_identity = run_identity
        self._weights = weights
        self._optimizer = optimizer
        self._scheduler = scheduler

    def save_state(self, losses: list[float]) -> None:
        """Write the weights, the optimizer, the scheduler and the `losses` of all steps. Raises OSError."""
        optimizer_state = self._optimizer.state_dict()
        tensors = {f"weight {name}": weight.detach() for name, weight in self._weights.items()}
        for parameter_index, parameter_state in optimizer_state["state"].items():
            for name, tensor in parameter_state.items():
                tensors[f"{parameter_index} {name}"] = tensor
        scalar_state = {
            "losses": losses,
            "groups": optimizer_state["param_groups"],
            "schedule": self._scheduler.state_dict(),
        }
        with write_atomically(self._path) as temporary_path:
            save_file(tensors, temporary_path, {"run": self._run_identity, "rest": json.dumps(scalar_state)})

    @torch.no_grad()
    def restore_state(self) -> list[float]:
        """Restore the saved state, and return the losses of the completed steps: none if there is no checkpoint.

        Raises InputError if the file is damaged or belongs to another run.
        """
        if not self._path.exists():
            return []
        parameter_states: dict[int, dict[str, torch.Tensor]] = {}
        try:
            with safe_open(self._path, "pt") as file:
                if file.metadata()["run"] != self._run_identity:
                    raise InputError(f"{self._path} belongs to another recipe or data set. Use a new output directory.")
                scalar_state = json.loads(file.metadata()["rest"])
                for key in file.keys():  # noqa: SIM118
                    prefix, name = key.split()
                    if prefix == "weight":
                        self._weights[name].copy_(file.get_tensor(key))
                    else:
                        parameter_states.setdefault(int(prefix), {})[name] = file.get_tensor(key)
        except (SafetensorError, KeyError, TypeError) as error:
            raise InputError(f"{self._path} is damaged: {error}") from error
        self._optimizer.load_state_dict({"state": parameter_states, "param_groups": scalar_state["groups"]})
        self._scheduler.load_state_dict(scalar_state["schedule"])
        return list(scalar_state["losses"])
