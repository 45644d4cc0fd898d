kind: conformance

shared:
  x: &x {name: X, data_type: TYPE_FP32, dims: [4]}

cases:
  - id: conf/auto-complete/own-process
    title: The function runs on the class, first, and in a process that then ends
    covers: [CONF-15]
    models:
      forgetful: {from: completing}
    steps:
      - load: forgetful
      - infer: forgetful
        expect:
          outputs:
            # The fixture declares this output only in auto_complete_config.
            REPORT:
              - called on the class with ['ModelConfig']
              - "imports: 2"
              - "same process: False"
              - "first process alive: False"
              - "global: None"
              - "class attribute: None"

  - id: conf/auto-complete/no-config-file
    title: What the function adds is normalised and used, so config.pbtxt may be absent or empty
    covers: [CONF-16, CONF-19, CONF-24, CONF-25]
    since: non-linear-format
    matrix: {file: {absent: null, empty: ""}}
    models:
      bare:
        from: actor
        files: {config.pbtxt: $file}
        hooks:
          auto_complete_config:
            - python: |
                note("given", config.as_dict())
                config.add_input({"name": "X", "data_type": "TYPE_FP32", "dims": [4]})
                # Old releases refuse the key, and can hang if this function raises.
                with note_exception("optional"):
                    config.add_input({"name": "MAYBE", "data_type": "TYPE_FP32", "dims": [1], "optional": True})
                config.add_output({"name": "OUT", "data_type": "TYPE_INT32", "dims": [1]})
                config.set_max_batch_size(2)
                config.set_dynamic_batching()
          initialize: [{value: {ref: args}, note: args}]
          execute: [reply: {outputs: {OUT: [[7]]}}]
    steps:
      - load: bare
      - noted: given
        expect:
          has:
            name: bare
            backend: python
            input: []
            output: []
            version_policy: {latest: {num_versions: 1}}
            instance_group: [has: {name: bare, kind: KIND_CPU}]
      - config: bare
        as: endpoint
        expect:
          has:
            max_batch_size: 2
            dynamic_batching: {has: {preferred_batch_size: [2]}}
            input:
              - has: {name: X, dims: [4], format: FORMAT_NONE, optional: false}
              - has: {name: MAYBE, optional: true}
      - {noted: args, expect: {has: {model_config: {json: {same_as: endpoint}}}}}
      - {infer: bare, inputs: {X: [[1, 2, 3, 4]]}, expect: {outputs: {OUT: [[7]]}}}
      - infer: bare
        inputs: {X: [[1, 2]]}
        expect: {error: {code: INVALID_ARG, contains: "Expected [-1,4], got [1,2]"}}

  - id: conf/auto-complete/completes-declared
    title: Declared tensors are completed or kept, and other edits to the dict are dropped
    covers: [CONF-16, CONF-19, CONF-24]
    models:
      partial:
        from: actor
        files:
          config.pbtxt: |
            input { name: "KEPT" data_type: TYPE_INT8 dims: 1 }
            input { name: "X" dims: 4 }
            output { name: "X" data_type: TYPE_FP32 }
        hooks:
          auto_complete_config:
            - python: |
                config.add_input({"name": "X", "data_type": "TYPE_FP32", "dims": [4]})
                config.add_output({"name": "X", "data_type": "TYPE_FP32", "dims": [4]})
                config.set_max_batch_size(8)
                config.as_dict()["parameters"] = {"added": {"string_value": "lost"}}
          initialize: [{value: {ref: args.model_config}, note: config}]
    steps:
      - load: partial
      - noted: config
        expect:
          lacks: dynamic_batching
          json:
            has:
              max_batch_size: 8
              input: [has: {name: KEPT, data_type: TYPE_INT8}, has: *x]
              output: [has: *x]
              parameters: {}

  - id: conf/auto-complete/bad-tensors
    title: add_input and add_output refuse missing keys, unknown keys and contradictions
    covers: [CONF-20, CONF-21, CONF-22, CONF-23]
    since: optional-input
    models:
      picky:
        from: actor
        config: |
          input { name: "X" data_type: TYPE_FP32 dims: 16 }
          output { name: "X" data_type: TYPE_FP32 dims: 16 }
        hooks:
          auto_complete_config:
            - {call: config.add_input, args: [&nameless {data_type: TYPE_FP32, dims: [1]}], note: input}
            - {call: config.add_input, args: [&typeless {name: N, dims: [1]}], note: input}
            - {call: config.add_input, args: [&shapeless {name: N, data_type: TYPE_FP32}], note: input}
            - {call: config.add_input, args: [{<<: *x, colour: red}], note: input}
            - {call: config.add_input, args: [&retyped {<<: *x, data_type: TYPE_INT8}], note: input}
            - {call: config.add_input, args: [*x], note: input}
            - {call: config.add_input, args: [{<<: *x, dims: [16], optional: true}], note: input}
            - {call: config.add_output, args: [*nameless], note: output}
            - {call: config.add_output, args: [*typeless], note: output}
            - {call: config.add_output, args: [*shapeless], note: output}
            - {call: config.add_output, args: [{<<: *x, optional: true}], note: output}
            - {call: config.add_output, args: [*retyped], note: output}
            - {call: config.add_output, args: [*x], note: output}
    steps:
      - load: picky
      - noted: input
        count: 7
        expect:
          - raised: ValueError
            message: input in auto-complete-config function for model 'picky' is missing 'name' property.
          - raised: ValueError
            message: input 'N' in auto-complete-config function for model 'picky' is missing 'data_type' property.
          - raised: ValueError
            message: input 'N' in auto-complete-config function for model 'picky' is missing 'dims' property.
          - raised: ValueError
            message: {ends_with: "contains property other than 'name', 'data_type', 'dims' and 'optional'."}
          - raised: ValueError
            message: unable to load model 'picky', configuration expects datatype TYPE_FP32 for input 'X', model provides TYPE_INT8
          - &other_dims
            raised: ValueError
            message: "model 'picky', tensor 'X': the model expects dims [4] but the model configuration specifies dims [16]"
          - raised: ValueError
            message: {ends_with: the model expects optional True but the model configuration specifies optional False}
      - noted: output
        count: 6
        expect:
          - raised: ValueError
            message: output in auto-complete-config function for model 'picky' is missing 'name' property.
          - raised: ValueError
            message: output 'N' in auto-complete-config function for model 'picky' is missing 'data_type' property.
          - raised: ValueError
            message: output 'N' in auto-complete-config function for model 'picky' is missing 'dims' property.
          - raised: ValueError
            message: {ends_with: "contains property other than 'name', 'data_type' and 'dims'."}
          - raised: ValueError
            message: unable to load model 'picky', configuration expects datatype TYPE_FP32 for output 'X', model provides TYPE_INT8
          - *other_dims

  - id: conf/auto-complete/batching
    title: The batch limit cannot shrink, and a configured scheduler stays
    covers: [CONF-24, CONF-25]
    models:
      tuned:
        from: actor
        config: "max_batch_size: 8 dynamic_batching { preferred_batch_size: 2 }"
        hooks:
          auto_complete_config:
            - {call: config.set_max_batch_size, args: [4], note: smaller}
            - {call: config.set_max_batch_size, args: [8]}
            - call: config.set_dynamic_batching
      stateful:
        from: actor
        config: "sequence_batching {}"
        hooks: {auto_complete_config: [{call: config.set_dynamic_batching, note: rival}]}
    steps:
      - load: [tuned, stateful]
      - noted: smaller
        expect:
          raised: ValueError
          message: configuration specified max_batch_size 8, but in auto-complete-config function for model 'tuned' specified max_batch_size 4
      - config: tuned
        expect: {has: {max_batch_size: 8, dynamic_batching: {has: {preferred_batch_size: [2]}}}}
      - noted: rival
        expect:
          raised: ValueError
          message:
            starts_with: Configuration specified scheduling_choice as 'sequence_batching'
            ends_with: tries to set scheduling_choice as 'dynamic_batching'

  - id: conf/auto-complete/transaction-policy
    title: The function can make a model decoupled, but not contradict the config
    covers: [CONF-26]
    since: transaction-policy
    models:
      freed:
        from: actor
        hooks:
          auto_complete_config:
            - {call: config.set_model_transaction_policy, args: [decoupled: true], note: set}
      settled:
        from: actor
        config: "model_transaction_policy { decoupled: true }"
        hooks:
          auto_complete_config:
            - {call: config.set_model_transaction_policy, args: [decoupled: true], note: repeated}
            - {call: config.set_model_transaction_policy, args: [decoupled: false], note: changed}
            - {call: config.set_model_transaction_policy, args: [colour: red], note: unknown}
    steps:
      - load: [freed, settled]
      - {noted: set, expect: null}
      - stream: freed
        script: [send: {outputs: {OUT: [1]}}, send: {outputs: {OUT: [2]}, final: true}]
        expect: [outputs: {OUT: [1]}, outputs: {OUT: [2]}]
      - {noted: repeated, expect: null}
      - noted: changed
        expect:
          raised: ValueError
          message: trying to change decoupled property in auto-complete-config for model 'settled', which is already set to 'True'.
      - noted: unknown
        expect: {raised: ValueError, message: {contains: contains property other than 'decoupled'}}
      - {config: settled, expect: {has: {model_transaction_policy: {decoupled: true}}}}

  - id: conf/auto-complete/failure
    title: The load fails if the function raises or returns anything but a ModelConfig
    covers: [CONF-17]
    timeout: 12
    server: {load: [board]}
    matrix:
      fault:
        none:
          script: [return: null]
          expect: &invalid auto_complete_config function in model 'broken' must return a valid pb.ModelConfig object.
        dict: {script: [python: fields = config.as_dict(), return: {ref: fields}], expect: *invalid}
        exception: {script: [raise: no idea], expect: "ValueError: no idea"}
    models:
      broken: {from: actor, hooks: {auto_complete_config: $fault.script}}
    steps:
      - load: broken
        expect: {error: {contains: $fault.expect}}

  - id: conf/auto-complete/lone-surrogate
    title: A name that is not valid Unicode fails the load
    covers: [CONF-36]
    timeout: 12
    server: {load: [board]}
    models:
      broken:
        from: actor
        hooks:
          auto_complete_config:
            - python: |
                config.add_output({"name": chr(0xD800), "data_type": "TYPE_INT32", "dims": [1]})
    steps:
      - {load: broken, expect: {error: {contains: Failed to parse auto-complete JSON.}}}

  - id: conf/auto-complete/disabled
    title: With auto-complete off, the function is not called and config.pbtxt must be whole
    covers: [CONF-18]
    needs: [server-flags]
    server: {load: [board], auto_complete: false}
    models:
      whole: {from: actor, hooks: {auto_complete_config: [raise: it was called]}}
      absent: {from: completing}
      partial:
        from: actor
        config: 'input { name: "X" }'
        hooks: {auto_complete_config: [{call: config.add_input, args: [*x]}]}
    steps:
      - load: whole
      - {load: absent, expect: {error: {contains: failed to poll from model repository}}}
      - logged: {contains: [failed to open text file for read, absent/config.pbtxt]}
      - {load: partial, expect: {error: {contains: failed to poll from model repository}}}
      - logged: must specify 'data_type'
