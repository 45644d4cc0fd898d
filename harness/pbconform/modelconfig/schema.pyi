# tritonclient ships no types for its protobuf classes, so these declare the fields that we use.
# tests/modelconfig/test_config_types.py holds every line to the protobuf descriptor.

from google.protobuf import message
from google.protobuf.internal.containers import MessageMap, ScalarMap
from google.protobuf.internal.containers import RepeatedCompositeFieldContainer as _Messages
from google.protobuf.internal.containers import RepeatedScalarFieldContainer as _Scalars
from google.protobuf.internal.enum_type_wrapper import EnumTypeWrapper

class _Message(message.Message):
    def __init__(self, **fields: object) -> None: ...

DataType: EnumTypeWrapper
TYPE_INT32: int
TYPE_FP32: int
TYPE_STRING: int

class ModelConfig(_Message):
    name: str
    platform: str
    backend: str
    runtime: str
    version_policy: ModelVersionPolicy
    max_batch_size: int
    input: _Messages[ModelInput]
    output: _Messages[ModelOutput]
    batch_input: _Messages[BatchInput]
    batch_output: _Messages[BatchOutput]
    dynamic_batching: ModelDynamicBatching
    sequence_batching: ModelSequenceBatching
    ensemble_scheduling: ModelEnsembling
    instance_group: _Messages[ModelInstanceGroup]
    default_model_filename: str
    metric_tags: ScalarMap[str, str]
    parameters: MessageMap[str, ModelParameter]
    model_warmup: _Messages[ModelWarmup]
    model_transaction_policy: ModelTransactionPolicy
    model_repository_agents: ModelRepositoryAgents
    response_cache: ModelResponseCache
    model_metrics: ModelMetrics
    optimization: message.Message

class _Tensor(_Message):
    name: str
    data_type: int
    dims: _Scalars[int]
    reshape: ModelTensorReshape
    is_shape_tensor: bool
    is_non_linear_format_io: bool

class ModelInput(_Tensor):
    format: int
    allow_ragged_batch: bool
    optional: bool

class ModelOutput(_Tensor):
    label_filename: str

class ModelTensorReshape(_Message):
    shape: _Scalars[int]

class _BatchTensor(_Message):
    Kind: EnumTypeWrapper
    kind: int
    target_name: _Scalars[str]
    source_input: _Scalars[str]

class BatchInput(_BatchTensor):
    data_type: int

class BatchOutput(_BatchTensor): ...

class ModelInstanceGroup(_Message):
    Kind: EnumTypeWrapper
    KIND_AUTO: int
    KIND_GPU: int
    KIND_CPU: int
    KIND_MODEL: int
    name: str
    kind: int
    count: int
    gpus: _Scalars[int]
    profile: _Scalars[str]
    passive: bool

class ModelVersionPolicy(_Message):
    class Latest(_Message):
        num_versions: int

    class Specific(_Message):
        versions: _Scalars[int]

    latest: Latest
    all: message.Message
    specific: Specific

class ModelDynamicBatching(_Message):
    preferred_batch_size: _Scalars[int]
    max_queue_delay_microseconds: int
    preserve_ordering: bool
    priority_levels: int
    default_priority_level: int
    default_queue_policy: ModelQueuePolicy
    priority_queue_policy: MessageMap[int, ModelQueuePolicy]

class ModelQueuePolicy(_Message):
    DELAY: int
    timeout_action: int
    default_timeout_microseconds: int
    allow_timeout_override: bool
    max_queue_size: int

class ModelSequenceBatching(_Message):
    class Control(_Message):
        Kind: EnumTypeWrapper
        CONTROL_SEQUENCE_CORRID: int
        kind: int
        data_type: int

    class ControlInput(_Message):
        name: str
        control: _Messages[ModelSequenceBatching.Control]

    class StrategyDirect(_Message):
        max_queue_delay_microseconds: int
        minimum_slot_utilization: float

    class StrategyOldest(_Message):
        max_candidate_sequences: int
        preferred_batch_size: _Scalars[int]
        max_queue_delay_microseconds: int
        preserve_ordering: bool

    direct: StrategyDirect
    oldest: StrategyOldest
    max_sequence_idle_microseconds: int
    control_input: _Messages[ControlInput]
    state: _Messages[message.Message]
    iterative_sequence: bool

class ModelEnsembling(_Message):
    class Step(_Message):
        model_name: str
        model_version: int
        input_map: ScalarMap[str, str]
        output_map: ScalarMap[str, str]

    step: _Messages[Step]
    max_inflight_requests: int

class ModelWarmup(_Message):
    class Input(_Message):
        data_type: int
        dims: _Scalars[int]
        input_data_file: str

    name: str
    batch_size: int
    inputs: MessageMap[str, Input]
    count: int

class ModelMetrics(_Message):
    class MetricControl(_Message):
        class MetricIdentifier(_Message):
            family: str

        class HistogramOptions(_Message):
            buckets: _Scalars[float]

        metric_identifier: MetricIdentifier
        histogram_options: HistogramOptions

    metric_control: _Messages[MetricControl]

class ModelParameter(_Message):
    string_value: str

class ModelTransactionPolicy(_Message):
    decoupled: bool

class ModelRepositoryAgents(_Message):
    agents: _Messages[message.Message]

class ModelResponseCache(_Message):
    enable: bool
