kind: conformance

shared:
  shows_inputs: &shows_inputs
    execute:
      - python: |
          note("inputs", {name: tensor.as_numpy() for name, tensor in inputs.items()})
      - reply: {}

cases:
  - id: sched/controls/switches
    title: START, END and READY arrive under their names, with their configured values and types
    covers: [SCHED-10, SCHED-11]
    matrix:
      model:
        batching: {rows: 1, shape: [1, 1], data: [[0]], starts: [[7]], goes_on: [[-7]], ends: [[1.5]], stays: [[0.5]], ready: [[true]]}
        plain: {rows: 0, shape: [1], data: [0], starts: [7], goes_on: [-7], ends: [1.5], stays: [0.5], ready: [true]}
    models:
      m:
        from: actor
        config: >-
          max_batch_size: ${model.rows}
          sequence_batching {
            max_sequence_idle_microseconds: 60000000
            control_input {name: "FIRST" control {kind: CONTROL_SEQUENCE_START int32_false_true: [-7, 7]}}
            control_input {name: "LAST" control {kind: CONTROL_SEQUENCE_END fp32_false_true: [0.5, 1.5]}}
            control_input {name: "REAL" control {kind: CONTROL_SEQUENCE_READY bool_false_true: [false, true]}}
          }
        hooks: *shows_inputs
    steps:
      - load: m
      - {infer: m, inputs: &data {DATA: $model.data}, parameters: {sequence_id: 1, sequence_start: true}}
      - noted: inputs
        expect:
          DATA: {dtype: uint8, shape: $model.shape, data: $model.data}
          FIRST: &starts {dtype: int32, shape: $model.shape, data: $model.starts}
          LAST: &stays {dtype: float32, shape: $model.shape, data: $model.stays}
          REAL: &ready {dtype: bool, shape: $model.shape, data: $model.ready}
      - {infer: m, inputs: *data, parameters: {sequence_id: 1}}
      - noted: inputs
        expect: {has: {FIRST: &goes_on {has: {data: $model.goes_on}}, LAST: *stays, REAL: *ready}}
      - {infer: m, inputs: *data, parameters: {sequence_id: 1, sequence_end: true}}
      - noted: inputs
        expect: {has: {FIRST: *goes_on, LAST: &ends {has: {data: $model.ends}}, REAL: *ready}}
      - {infer: m, inputs: *data, parameters: {sequence_id: 2, sequence_start: true, sequence_end: true}}
      - {noted: inputs, expect: {has: {FIRST: *starts, LAST: *ends, REAL: *ready}}}

  - id: sched/controls/sequence-id
    title: The CORRID control holds the id in its own type, and a narrow one keeps the low bits
    covers: [SCHED-12]
    matrix:
      type:
        UINT64: {config: TYPE_UINT64, id: 4294967301, dtype: uint64, seen: 4294967301}
        INT64: {config: TYPE_INT64, id: 4294967301, dtype: int64, seen: 4294967301}
        UINT32: {config: TYPE_UINT32, id: 4294967301, dtype: uint32, seen: 5}
        INT32: {config: TYPE_INT32, id: 4294967295, dtype: int32, seen: -1}
        STRING: {config: TYPE_STRING, id: talk, dtype: object, seen: talk}
    models:
      m:
        from: actor
        config: >-
          sequence_batching {
            control_input {name: "ID" control {kind: CONTROL_SEQUENCE_CORRID data_type: ${type.config}}}
          }
        hooks: *shows_inputs
    steps:
      - load: m
      - {infer: m, parameters: {sequence_id: $type.id, sequence_start: true, sequence_end: true}}
      - {noted: inputs, expect: {ID: {dtype: $type.dtype, shape: [1], data: [$type.seen]}}}

  - id: sched/controls/other-kind-of-id
    title: An id of the other kind than the CORRID control is refused
    covers: [SCHED-13]
    since: sequence-id-kind-check
    # An older server copies the id into a buffer of the other kind's size.
    server: {load: [board]}
    timeout: 15
    matrix:
      mismatch:
        text-for-number: {config: TYPE_UINT64, id: talk, given: BYTES, wanted: UINT64}
        number-for-text: {config: TYPE_STRING, id: 4, given: UINT64, wanted: BYTES}
    models:
      m:
        from: actor
        config: >-
          sequence_batching {
            control_input {name: "ID" control {kind: CONTROL_SEQUENCE_CORRID data_type: ${mismatch.config}}}
          }
        hooks: {execute: [reply: {}]}
    steps:
      - load: m
      - infer: m
        parameters: {sequence_id: $mismatch.id, sequence_start: true, sequence_end: true}
        expect:
          error:
            code: INVALID_ARG
            contains: >-
              sequence batching control 'ID' data-type is '${mismatch.given}', but model 'm' expects
              '${mismatch.wanted}'

  - id: sched/controls/float-id
    title: A CORRID control of another type fails the load
    covers: [SCHED-12]
    models:
      m:
        from: add_sub
        config: >-
          sequence_batching {
            control_input {name: "ID" control {kind: CONTROL_SEQUENCE_CORRID data_type: TYPE_FP32}}
          }
    steps:
      - {load: m, expect: {error: {contains: failed to poll from model repository}}}
      - logged: unexpected data type for control CONTROL_SEQUENCE_CORRID for m. Allowed data types are TYPE_UINT64, TYPE_INT64, TYPE_UINT32, TYPE_INT32 and TYPE_STRING

  - id: sched/controls/wrong-config
    title: A control input or a strategy that cannot work fails the load
    covers: [SCHED-29]
    matrix:
      config:
        nameless:
          batching: "control_input {control {int32_false_true: [0, 1]}}"
          expect: sequence batching control tensor must have a name for m
        name-twice:
          batching: "control_input {name: 'A'} control_input {name: 'A'}"
          expect: sequence batching control tensor 'A' is specified for multiple control kinds for m
        kind-twice:
          batching: >-
            control_input {name: "A" control {int32_false_true: [0, 1]}}
            control_input {name: "B" control {int32_false_true: [0, 1]}}
          expect: sequence batching specifies multiple CONTROL_SEQUENCE_START tensors for m
        no-values:
          batching: "control_input {name: 'A' control {}}"
          expect: >-
            sequence batching must specify either 'int32_false_true', 'fp32_false_true' or
            'bool_false_true' for CONTROL_SEQUENCE_START for m
        two-types:
          batching: "control_input {name: 'A' control {int32_false_true: [0, 1] fp32_false_true: [0, 1]}}"
          expect: >-
            sequence batching specifies more than one from 'int32_false_true', 'fp32_false_true' and
            'bool_false_true' for CONTROL_SEQUENCE_START for m
        one-value:
          batching: "control_input {name: 'A' control {int32_false_true: 1}}"
          expect: >-
            sequence batching control 'int32_false_true' must have exactly 2 entries for
            CONTROL_SEQUENCE_START for m
        values-for-the-id:
          batching: "control_input {name: 'A' control {kind: CONTROL_SEQUENCE_CORRID int32_false_true: [0, 1]}}"
          expect: >-
            sequence batching must not specify either 'int32_false_true', 'fp32_false_true' or
            'bool_false_true' for CONTROL_SEQUENCE_CORRID for m
        preferred-too-large:
          batching: "oldest {preferred_batch_size: 2}"
          expect: sequence batching preferred batch size must be <= max batch size for m
        utilization:
          batching: "direct {minimum_slot_utilization: 2}"
          expect: sequence batching minimum slot utilization must be in range (0.0, 1.0] for m
    models:
      m: {from: add_sub, config: "sequence_batching {${config.batching}}"}
    steps:
      - {load: m, expect: {error: {contains: failed to poll from model repository}}}
      - logged: $config.expect
