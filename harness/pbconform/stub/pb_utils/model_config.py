"""`pb_utils.ModelConfig`, which `auto_complete_config` receives and returns."""

import json
from typing import Any

_REQUIRED_KEYS = ("name", "data_type", "dims")


class ModelConfig:
    __module__ = "triton_python_backend_utils"

    def __init__(self, model_config: str) -> None:
        self._model_config: dict[str, Any] = json.loads(model_config)

    def as_dict(self) -> dict[str, Any]:
        return self._model_config

    def set_max_batch_size(self, max_batch_size: int) -> None:
        configured = self._model_config["max_batch_size"]
        if max_batch_size < configured:
            raise ValueError(
                f"configuration specified max_batch_size {configured}, but in {self._place()} "
                f"specified max_batch_size {max_batch_size}"
            )
        self._model_config["max_batch_size"] = max_batch_size

    def set_dynamic_batching(self) -> None:
        for rival in ("sequence_batching", "ensemble_scheduling"):
            if rival in self._model_config:
                raise ValueError(
                    f"Configuration specified scheduling_choice as '{rival}', but {self._place()} "
                    "tries to set scheduling_choice as 'dynamic_batching'"
                )
        self._model_config.setdefault("dynamic_batching", {})

    def add_input(self, input: dict[str, Any]) -> None:
        self._add("input", input, (*_REQUIRED_KEYS, "optional"))

    def add_output(self, output: dict[str, Any]) -> None:
        self._add("output", output, _REQUIRED_KEYS)

    def set_model_transaction_policy(self, transaction_policy_dict: dict[str, bool]) -> None:
        if transaction_policy_dict.keys() - {"decoupled"}:
            raise ValueError(
                f"model transaction property in {self._place()} "
                "contains property other than 'decoupled'."
            )
        policy = self._model_config.setdefault("model_transaction_policy", {})
        for key, wanted in transaction_policy_dict.items():
            if policy.setdefault(key, wanted) != wanted:
                raise ValueError(
                    "trying to change decoupled property in auto-complete-config for model "
                    f"'{self._model_config['name']}', which is already set to '{policy[key]}'."
                )

    def _place(self) -> str:
        return f"auto-complete-config function for model '{self._model_config['name']}'"

    def _add(self, side: str, tensor: dict[str, Any], allowed: tuple[str, ...]) -> None:
        if any(key not in allowed for key in tensor):
            listed = ", ".join(map(repr, allowed[:-1])) + f" and {allowed[-1]!r}"
            raise ValueError(
                f"{side} '{tensor['name']}' in {self._place()} "
                f"contains property other than {listed}."
            )
        for key in _REQUIRED_KEYS:
            if key not in tensor:
                subject = side if key == "name" else f"{side} '{tensor['name']}'"
                raise ValueError(f"{subject} in {self._place()} is missing '{key}' property.")
        declared = next((t for t in self._model_config[side] if t["name"] == tensor["name"]), None)
        if declared is None:
            self._model_config[side].append(tensor)
            return
        model = self._model_config["name"]
        if declared["data_type"] not in ("TYPE_INVALID", tensor["data_type"]):
            raise ValueError(
                f"unable to load model '{model}', configuration expects datatype "
                f"{declared['data_type']} for {side} '{tensor['name']}', model provides "
                f"{tensor['data_type']}"
            )
        for key in ("dims", "optional"):
            if key in tensor and declared.get(key, []) not in ([], tensor[key]):
                raise ValueError(
                    f"model '{model}', tensor '{tensor['name']}': the model expects {key} "
                    f"{tensor[key]} but the model configuration specifies {key} {declared[key]}"
                )
        declared.update(tensor)
