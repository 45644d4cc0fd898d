"""Every field of ModelConfig is implemented, harmless or refused by name."""

import pytest
from tritonclient.grpc.model_config_pb2 import ModelConfig

import pbconform

# Single fields, so that a new one in any of these messages has to be looked at.
IMPLEMENTED = {
    "": "name platform backend runtime max_batch_size default_model_filename",
    "version_policy": "all latest.num_versions specific.versions",
    "input": "name data_type dims reshape.shape allow_ragged_batch optional",
    "output": "name data_type dims reshape.shape",
    "instance_group": "name kind count",
    "metric_tags": "key value",
    "parameters": "key value.string_value",
    "model_transaction_policy": "decoupled",
    "dynamic_batching": """
        preferred_batch_size max_queue_delay_microseconds preserve_ordering priority_levels
        default_priority_level priority_queue_policy.key
    """,
    **dict.fromkeys(
        ["dynamic_batching.default_queue_policy", "dynamic_batching.priority_queue_policy.value"],
        "timeout_action default_timeout_microseconds allow_timeout_override max_queue_size",
    ),
    "sequence_batching": "max_sequence_idle_microseconds iterative_sequence control_input.name",
    "sequence_batching.direct": "max_queue_delay_microseconds minimum_slot_utilization",
    "sequence_batching.oldest": """
        max_candidate_sequences preferred_batch_size max_queue_delay_microseconds preserve_ordering
    """,
    "sequence_batching.control_input.control": """
        kind int32_false_true fp32_false_true bool_false_true data_type
    """,
    "ensemble_scheduling": "max_inflight_requests",
    "ensemble_scheduling.step": """
        model_name model_version input_map.key input_map.value output_map.key output_map.value
    """,
    "model_warmup": "name batch_size count inputs.key",
    "model_warmup.inputs.value": "data_type dims zero_data random_data input_data_file",
}

# Checked as Triton checks them. Beyond that they show in the config and do nothing.
HARMLESS = {
    "optimization": "read by other backends, or changes only speed",
    "cc_model_filenames": "read by other backends",
    "model_operations": "read by other backends",
    "batch_input": "the Python backend does not make them",
    "batch_output": "the Python backend does not scatter them",
    "input.format": "only its rank is checked",
    "input.is_shape_tensor": "Triton refuses it outside TensorRT",
    "input.is_non_linear_format_io": "Triton refuses it outside TensorRT",
    "output.is_shape_tensor": "Triton refuses it outside TensorRT",
    "output.is_non_linear_format_io": "Triton refuses it outside TensorRT",
    "output.label_filename": "must lie in the model's folder; only classification reads it",
    "instance_group.profile": "Triton refuses it outside TensorRT",
    "instance_group.gpus": "Triton refuses it without a GPU",
    "instance_group.secondary_devices": "read by TensorRT",
    "instance_group.rate_limiter": "no target turns the rate limiter on",
    "instance_group.host_policy": "no target defines a host policy",
    "response_cache": "no target has a cache",
    "model_metrics": "no target turns on latency histograms",
    "ensemble_scheduling.step.model_namespace": "no target turns on namespaces",
}

REFUSED = {
    "model_repository_agents": 'model_repository_agents { agents { name: "checksum" } }',
    "instance_group.passive": "instance_group [{}, { passive: true }]",
    "sequence_batching.state": """
        sequence_batching {
          state { input_name: "I" output_name: "O" data_type: TYPE_INT32 dims: 1 }
        }
    """,
}


def leaves(descriptor, prefix=""):
    for field in descriptor.fields:
        if field.message_type and field.message_type.fields:
            yield from leaves(field.message_type, f"{prefix}{field.name}.")
        else:
            yield prefix + field.name


FIELDS = set(leaves(ModelConfig.DESCRIPTOR))
CLASSIFIED = [
    *(
        f"{part}.{name}".lstrip(".")
        for part, names in IMPLEMENTED.items()
        for name in names.split()
    ),
    *HARMLESS,
    *REFUSED,
]


def covers(entry, field):
    return f"{field}.".startswith(f"{entry}.")


def test_every_field_is_classified_once():
    counts = {field: sum(covers(entry, field) for entry in CLASSIFIED) for field in FIELDS}
    assert {field: count for field, count in counts.items() if count != 1} == {}


@pytest.mark.parametrize("field", REFUSED)
def test_a_refused_field_fails_the_load_by_name(field, write_model):
    repository = write_model("model", "pass", REFUSED[field])
    with pytest.raises(pbconform.LoadError, match=f"does not implement .*{field.split('.')[-1]}"):
        pbconform.start(repository, load=["model"]).close()
