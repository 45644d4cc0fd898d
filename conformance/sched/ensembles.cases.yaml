kind: conformance

shared:
  # Its one version is an empty folder.
  ensemble: &ensemble {files: {1/: ""}}
  # (A + B) and (A - B) fan out, and join again as 2A.
  diamond: &diamond
    <<: *ensemble
    config: |
      platform: "ensemble"
      input [{ name: "A" data_type: TYPE_FP32 dims: 4 }, { name: "B" data_type: TYPE_FP32 dims: 4 }]
      output [{ name: "SUM" data_type: TYPE_FP32 dims: 4 }, { name: "TWICE" data_type: TYPE_FP32 dims: 4 }]
      ensemble_scheduling {
        step {
          model_name: "add_sub" model_version: -1
          input_map [{ key: "INPUT0" value: "SUM" }, { key: "INPUT1" value: "DIFFERENCE" }]
          output_map { key: "OUTPUT0" value: "TWICE" }
        }
        step {
          model_name: "add_sub" model_version: 1
          input_map [{ key: "INPUT0" value: "A" }, { key: "INPUT1" value: "B" }]
          output_map { key: "OUTPUT0" value: "SUM" }
        }
        step {
          model_name: "add_sub" model_version: -1
          input_map [{ key: "INPUT0" value: "A" }, { key: "INPUT1" value: "B" }]
          output_map { key: "OUTPUT1" value: "DIFFERENCE" }
        }
      }
  operands: &operands {A: [1, 2, 3, 4], B: [1, 1, 1, 1]}
  doubled: &doubled {outputs: {TWICE: [2, 4, 6, 8]}}
  # actor_chain runs a request's script on `actor` and then on `caller`.
  chain: &chain {chain: {from: actor_chain}}
  # Around the model `inner`.
  wrapper: &wrapper
    <<: *ensemble
    config: |
      platform: "ensemble"
      input [{ name: "A" data_type: TYPE_FP32 dims: 4 }, { name: "B" data_type: TYPE_FP32 dims: 4 }]
      output { name: "SUM" data_type: TYPE_FP32 dims: 4 }
      ensemble_scheduling {
        step {
          model_name: "inner" model_version: -1
          input_map [{ key: "INPUT0" value: "A" }, { key: "INPUT1" value: "B" }]
          output_map { key: "OUTPUT0" value: "SUM" }
        }
      }

cases:
  - id: sched/ensembles/fan-out-and-join
    title: Each step runs once its inputs exist, whatever its place in the list
    covers: [SCHED-21]
    models: {diamond: *diamond}
    steps:
      - load: diamond
      - infer: diamond
        inputs: *operands
        expect:
          outputs: {SUM: [2, 3, 4, 5], TWICE: [2, 4, 6, 8]}
          output_names: [SUM, TWICE]
          parameters: {sequence_id: 0, sequence_start: false, sequence_end: false}

  - id: sched/ensembles/chain
    title: A large tensor passes along a chain, and each step is asked only for what is mapped
    covers: [SCHED-21]
    models: *chain
    steps:
      - load: chain
      - infer: chain
        inputs: {DATA: {ramp: 3000000}}
        script:
          - {call: request.requested_output_names, note: "asked of {instance}"}
          - reply: {outputs: {DATA: {ref: inputs.DATA}, OUT: [1], EXTRA: [2]}}
        expect: {outputs: {RESULT: {ramp: 3000000}, FIRST: [1]}, output_names: [FIRST, RESULT]}
      - {noted: asked of actor_0, expect: {set: [DATA, OUT]}}
      - {noted: asked of caller_0, expect: {set: [DATA]}}

  - id: sched/ensembles/unneeded-step
    title: A step that no requested output depends on does not run
    covers: [SCHED-21]
    models: *chain
    steps:
      - load: chain
      - infer: chain
        inputs: {DATA: [1]}
        outputs: [FIRST]
        script:
          - {value: {ref: instance}, note: ran}
          - reply: {outputs: {DATA: {ref: inputs.DATA}, OUT: [1]}}
        expect: {output_names: [FIRST]}
      - {noted: ran, count: 1, expect: [actor_0]}

  - id: sched/ensembles/needed-step-dropped
    title: Leaving out an output that a later step reads can drop the step that writes it
    covers: [SCHED-21]
    models: {diamond: *diamond}
    steps:
      - load: diamond
      - infer: caller
        script:
          - {value: {dtype: FP32, data: [1, 2, 3, 4]}, as: x}
          - bls: {model: diamond, inputs: {A: {ref: x}, B: {ref: x}}, outputs: [TWICE]}
            note: answer
          - reply: {}
      - noted: answer
        expect:
          one_of:
            - error: {has: {message: {contains: "unexpected deadlock, at least one output is not set"}}}
            # From a server without the defect.
            - outputs: {TWICE: [2.0, 4.0, 6.0, 8.0]}

  - id: sched/ensembles/batch-dimension
    title: A batch dimension of one is dropped for a step that does not batch, and put back
    covers: [SCHED-21]
    models:
      batching: {from: actor_chain, config: "max_batch_size: 4"}
    steps:
      - load: batching
      - infer: batching
        inputs: {DATA: [[1, 2]]}
        rows: 1
        script:
          - {call: inputs.DATA.shape, note: shape}
          - reply: {outputs: {DATA: {ref: inputs.DATA}, OUT: [1]}}
        expect: {outputs: {RESULT: [[1, 2]], FIRST: [[1]]}}
      - {noted: shape, count: 2, expect: [[2], [2]]}

  - id: sched/ensembles/step-preserves-ordering
    title: A request goes on after preserve_ordering has held back the response of its step
    covers: [SCHED-07, SCHED-21]
    models:
      m:
        from: actor
        config: "max_batch_size: 1 dynamic_batching {preserve_ordering: true} instance_group {count: 2}"
      around:
        <<: *ensemble
        config: |
          platform: "ensemble"
          max_batch_size: 1
          input { name: "SCRIPT" data_type: TYPE_STRING dims: 1 }
          output { name: "OUT" data_type: TYPE_INT32 dims: -1 }
          ensemble_scheduling {
            step {
              model_name: "m" model_version: -1
              input_map { key: "SCRIPT" value: "SCRIPT" }
              output_map { key: "OUT" value: "OUT" }
            }
          }
    steps:
      - load: around
      - stream: around
        rows: 1
        script: [signal: first runs, wait: open, reply: {outputs: {OUT: [[1]]}}]
        as: first
      - wait: first runs
      - {stream: around, rows: 1, script: [reply: {outputs: {OUT: [[2]]}}], as: second}
      - {statistics: m, eventually: true, expect: {has: {execution_count: 1}}}
      - signal: open
      - {receive: first, expect: [{outputs: {OUT: [[1]]}}]}
      - {receive: second, expect: [{outputs: {OUT: [[2]]}}]}

  - id: sched/ensembles/step-error
    title: A step's error ends the request with its code, and later steps do not run
    covers: [SCHED-22]
    matrix: {code: [NOT_FOUND, UNSUPPORTED]}
    models: *chain
    steps:
      - load: chain
      - infer: chain
        script: [signal: ran, reply: {error: {message: no luck, code: $code}}]
        expect: {error: {code: $code, message: "in ensemble 'chain', no luck"}}
      - {noted: ran, count: 1, expect: [true]}

  - id: sched/ensembles/last-error
    title: The client gets the last error, with the ensemble's name for each step event from it on
    covers: [SCHED-35]
    since: ensemble-last-error
    models:
      twice:
        <<: *ensemble
        # The model has one instance, so the steps end in this order.
        config: |
          platform: "ensemble"
          input [{ name: "SCRIPT" data_type: TYPE_STRING dims: 1 }, { name: "TEXT" data_type: TYPE_STRING dims: -1 }]
          output [{ name: "A" data_type: TYPE_INT32 dims: -1 }, { name: "B" data_type: TYPE_INT32 dims: -1 }]
          ensemble_scheduling {
            step {
              model_name: "actor" model_version: -1
              input_map { key: "SCRIPT" value: "SCRIPT" }
              output_map { key: "OUT" value: "A" }
            }
            step {
              model_name: "actor" model_version: -1
              input_map [{ key: "SCRIPT" value: "SCRIPT" }, { key: "TEXT" value: "TEXT" }]
              output_map { key: "EXTRA" value: "B" }
            }
          }
      streaming:
        <<: *ensemble
        config: |
          platform: "ensemble"
          input { name: "SCRIPT" data_type: TYPE_STRING dims: 1 }
          output { name: "A" data_type: TYPE_INT32 dims: -1 }
          ensemble_scheduling {
            step {
              model_name: "actor_decoupled" model_version: -1
              input_map { key: "SCRIPT" value: "SCRIPT" }
              output_map { key: "OUT" value: "A" }
            }
          }
    steps:
      - load: [twice, streaming]
      - infer: twice
        inputs: {TEXT: [a]}
        script:
          - python: |
              asked = request.requested_output_names().pop()
              response = pb_utils.InferenceResponse(error=pb_utils.TritonError(asked))
          - return: [ref: response]
        expect: {error: {message: "in ensemble 'twice', EXTRA"}}
      - stream: streaming
        script:
          - send: {error: {message: first}}
          - send: {error: {message: second}}
          - send: {outputs: {OUT: [1]}}
          - send: {final: true}
        expect:
          - error:
              message: in ensemble 'streaming', in ensemble 'streaming', in ensemble 'streaming', second

  - id: sched/ensembles/refused-step
    title: An output of the wrong type is caught when the next step takes it
    covers: [SCHED-22]
    models: *chain
    steps:
      - load: chain
      - infer: chain
        script: [reply: {outputs: {DATA: [1], OUT: [1]}}]
        expect:
          error:
            code: INVALID_ARG
            contains: ["in ensemble 'chain', ", "'DATA' data-type is 'INT32'"]

  - id: sched/ensembles/decoupled
    title: Each response of a decoupled step flows through the later steps
    covers: [SCHED-23]
    models:
      doubler:
        from: actor
        hooks:
          execute:
            - python: twice = inputs["DATA"].as_numpy() * 2
            - reply: {outputs: {DATA: {ref: twice}}}
      flow:
        <<: *ensemble
        config: |
          platform: "ensemble"
          input { name: "SCRIPT" data_type: TYPE_STRING dims: 1 }
          output { name: "RESULT" data_type: TYPE_UINT8 dims: -1 }
          ensemble_scheduling {
            step {
              model_name: "actor_decoupled" model_version: -1
              input_map { key: "SCRIPT" value: "SCRIPT" }
              output_map { key: "DATA" value: "ITEM" }
            }
            step {
              model_name: "doubler" model_version: -1
              input_map { key: "DATA" value: "ITEM" }
              output_map { key: "DATA" value: "RESULT" }
            }
          }
    steps:
      - load: flow
      - {config: flow, expect: {has: {model_transaction_policy: {decoupled: true}}}}
      - stream: flow
        as: items
        script:
          - send: {outputs: {DATA: {dtype: UINT8, data: [1]}}}
          - wait: go
          - send: {outputs: {DATA: {dtype: UINT8, data: [2]}}}
          - send: {outputs: {DATA: {dtype: UINT8, data: [3]}}}
          - send: {final: true}
      - {receive: items, expect: [outputs: {RESULT: [2]}], then: more}
      - signal: go
      - {receive: items, expect: [outputs: {RESULT: [4]}, outputs: {RESULT: [6]}]}
      - {stream: flow, script: [send: {final: true}], expect: []}
      - infer: flow
        script: [send: {final: true}]
        expect: {error: {code: UNSUPPORTED, contains: decoupled transaction policy}}

  - id: sched/ensembles/through-bls
    title: BLS can call an ensemble, which may itself be a step of another
    covers: [BLS-22, SCHED-21]
    models:
      diamond: *diamond
      outer:
        <<: *ensemble
        config: |
          platform: "ensemble"
          input { name: "X" data_type: TYPE_FP32 dims: 4 }
          output [{ name: "Y" data_type: TYPE_FP32 dims: 4 }, { name: "Z" data_type: TYPE_FP32 dims: 4 }]
          ensemble_scheduling {
            step {
              model_name: "diamond" model_version: -1
              input_map [{ key: "A" value: "X" }, { key: "B" value: "X" }]
              output_map [{ key: "TWICE" value: "Y" }, { key: "SUM" value: "Z" }]
            }
          }
    steps:
      - load: outer
      - {infer: diamond, inputs: *operands, expect: *doubled}
      - infer: caller
        script:
          - bls: {model: outer, inputs: {X: {dtype: FP32, data: [1, 2, 3, 4]}}, outputs: [Y]}
            note: answer
          - reply: {}
      - {noted: answer, expect: {outputs: {Y: [2.0, 4.0, 6.0, 8.0]}}}

  - id: sched/ensembles/follows-its-steps
    title: An ensemble loads its steps, goes when one is unloaded and returns with it
    covers: [SCHED-25, LIFE-17]
    models: {wrapper: *wrapper, inner: {from: add_sub}}
    steps:
      - {ready: inner, expect: false}
      - load: wrapper
      - ready: inner
      - &sums {infer: wrapper, inputs: *operands, expect: {outputs: {SUM: [2, 3, 4, 5]}}}
      - unload: inner
      - {ready: wrapper, expect: false}
      - load: inner
      - ready: wrapper
      - *sums
      - unload: wrapper
      - {ready: wrapper, expect: false}
      - ready: inner
      - load: wrapper
      - *sums

  - id: sched/ensembles/unloaded-under-way
    title: A request keeps the models of its later steps alive
    covers: [SCHED-25]
    server: &spare {load: [board, actor, caller, add_sub]}
    models: *chain
    steps:
      - load: chain
      - infer: chain
        as: slow
        inputs: {DATA: [5]}
        script: [signal: running, wait: go, reply: {outputs: {DATA: {ref: inputs.DATA}, OUT: [1]}}]
      - wait: running
      - parallel:
          - [unload: caller]
          - [{ready: chain, expect: false, eventually: true}, signal: go]
      - {receive: slow, expect: {outputs: {RESULT: [5]}}}

  - id: sched/ensembles/unavailable-step
    title: An ensemble fails to load without its step's model
    covers: [SCHED-25]
    server: *spare
    matrix:
      step:
        missing:
          models: {wrapper: *wrapper}
          expect: ensemble wrapper contains models that are not available
        failing:
          models: {wrapper: *wrapper, inner: {from: add_sub, config: "instance_group { gpus: 0 kind: KIND_CPU }"}}
          expect: ensemble 'wrapper' depends on 'inner' which has no loaded version
    models: $step.models
    unknown_models: [inner]
    steps:
      - load: wrapper
        expect: {error: {code: INVALID_ARG, contains: $step.expect}}
      - {ready: wrapper, expect: false}
      - unload: wrapper
      - unload: inner

  - id: sched/ensembles/disagreement
    title: An ensemble fails to load if its step does not fit it
    covers: [SCHED-25]
    server: *spare
    matrix:
      fault:
        type:
          {input: "TYPE_INT32 dims: 4", version: -1, key: INPUT1, expect: "inconsistent data type: TYPE_INT32"}
        shape: {input: "TYPE_FP32 dims: 3", version: -1, key: INPUT1, expect: "inconsistent shape: [3]"}
        name: {input: "TYPE_FP32 dims: 4", version: -1, key: OTHER, expect: non-existing input OTHER}
        version: {input: "TYPE_FP32 dims: 4", version: 0, key: INPUT1, expect: required version 0 is not loaded}
    models:
      misfit:
        <<: *ensemble
        config: |
          platform: "ensemble"
          input { name: "A" data_type: ${fault.input} }
          output { name: "B" data_type: TYPE_FP32 dims: 4 }
          ensemble_scheduling {
            step {
              model_name: "add_sub" model_version: ${fault.version}
              input_map [{ key: "INPUT0" value: "A" }, { key: "${fault.key}" value: "A" }]
              output_map { key: "OUTPUT0" value: "B" }
            }
          }
    steps:
      - load: misfit
        expect: {error: {code: INVALID_ARG, contains: $fault.expect}}
      - unload: misfit

  - id: sched/ensembles/loose-ends
    title: Every ensemble tensor must be written once and used
    covers: [SCHED-25]
    server: *spare
    matrix:
      fault:
        unused-input:
          config: 'input { name: "SPARE" data_type: TYPE_FP32 dims: 1 }'
          expect: ensemble input 'SPARE' for ensemble loose' is not used
        unused-tensor:
          config: >-
            ensemble_scheduling { step { model_name: "actor" input_map { key: "DATA" value: "DATA" }
            output_map { key: "OUT" value: "SPARE" } } }
          expect: ensemble tensor 'SPARE' is unused in ensemble 'loose'
        unwritten-output:
          config: >-
            output { name: "LAST" data_type: TYPE_INT32 dims: -1 }
            ensemble_scheduling { step { model_name: "actor" input_map { key: "DATA" value: "TYPO" }
            output_map { key: "OUT" value: "LAST" } } }
          expect: output 'LAST' for ensemble 'loose' is not written
        instance-group:
          config: "instance_group {}"
          expect: instance group should not be specified for ensemble 'loose'
    models:
      loose: {from: actor_chain, config: $fault.config}
    steps:
      - {load: loose, expect: {error: {contains: failed to poll from model repository}}}
      - logged: $fault.expect

  - id: sched/ensembles/output-left-out
    title: The ensemble responds without an output that its step left out
    covers: [SCHED-24]
    since: ensemble-output-left-out
    server: {load: [board, actor, caller]}
    timeout: 15
    models: *chain
    steps:
      - load: chain
      - infer: chain
        script: [reply: {outputs: {DATA: {dtype: UINT8, data: [1]}}}]
        expect: {outputs: {RESULT: [1]}, output_names: [RESULT]}
      - infer: chain
        script: [reply: {outputs: {OUT: [1]}}]
        expect: {outputs: {FIRST: [1]}, output_names: [FIRST]}
      - {infer: chain, script: [reply: {outputs: {}}], expect: {output_names: []}}
      - discard: server
