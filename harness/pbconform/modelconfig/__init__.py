"""Parses, completes and validates a model's `config.pbtxt` as Triton does.

A config is a `ModelConfig`, the protobuf message that Triton itself uses. Triton cannot check one
all at once, because a model may add to its own config while it loads. So the work has three stages:

1. When the repository is scanned, `read_config` parses the file, fills in its defaults and checks
   what is known by then.
2. When a version begins to load, `place_groups` decides where its instances run, and `complete`
   takes in what the model's `auto_complete_config` added.
3. After that the config is final, and `validate_tensors`, `check_labels` and (for an ensemble)
   `validate_connections` check the inputs and outputs.

A check raises `StatusError` with Triton's own code and text. Triton stops at a config's first
mistake. Most checks here are therefore generators of problems in Triton's order, of which only the
first is ever taken, so each check may assume that those before it have passed.

The names below are the package's interface, together with the module `declarations`, which
holds what a request needs to know about a declared tensor.
"""

from pbconform.modelconfig.completion import complete as complete
from pbconform.modelconfig.completion import infer_backend as infer_backend
from pbconform.modelconfig.completion import place_groups as place_groups
from pbconform.modelconfig.completion import read_config as read_config
from pbconform.modelconfig.named_files import check_labels as check_labels
from pbconform.modelconfig.named_files import label_path as label_path
from pbconform.modelconfig.named_files import refuse_batching_library as refuse_batching_library
from pbconform.modelconfig.parsing import PLACEHOLDER as PLACEHOLDER
from pbconform.modelconfig.parsing import config_from_json as config_from_json
from pbconform.modelconfig.parsing import config_to_json as config_to_json
from pbconform.modelconfig.parsing import fill_placeholders as fill_placeholders
from pbconform.modelconfig.parsing import parse_config_text as parse_config_text
from pbconform.modelconfig.scheduling import control_inputs as control_inputs
from pbconform.modelconfig.schema import DataType as DataType
from pbconform.modelconfig.schema import ModelConfig as ModelConfig
from pbconform.modelconfig.schema import ModelDynamicBatching as ModelDynamicBatching
from pbconform.modelconfig.schema import ModelInput as ModelInput
from pbconform.modelconfig.schema import ModelInstanceGroup as ModelInstanceGroup
from pbconform.modelconfig.schema import ModelQueuePolicy as ModelQueuePolicy
from pbconform.modelconfig.schema import ModelWarmup as ModelWarmup
from pbconform.modelconfig.support import refuse_unimplemented as refuse_unimplemented
from pbconform.modelconfig.support import release_findings as release_findings
from pbconform.modelconfig.validation import instance_kind as instance_kind
from pbconform.modelconfig.validation import validate_connections as validate_connections
from pbconform.modelconfig.validation import validate_declarations as validate_declarations
from pbconform.modelconfig.validation import validate_tensors as validate_tensors
