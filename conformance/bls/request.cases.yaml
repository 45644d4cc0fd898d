kind: conformance
devices: [cpu, gpu]

cases:
  - id: bls/request/defaults
    title: Three arguments are enough, and both lists may be empty
    covers: [BLS-01]
    since: request-parameters
    steps:
      - infer: caller
        script:
          - python: |
              built = pb_utils.InferenceRequest(model_name="actor", inputs=[], requested_output_names=[])
              note("seen", built.inputs())
              note("seen", built.requested_output_names())
              note("seen", built.request_id())
              note("seen", built.correlation_id())
              note("seen", built.flags())
              note("seen", built.timeout())
              note("seen", built.parameters())
          - reply: {}
      - {noted: seen, count: 7, expect: [[], {set: []}, "", 0, 0, 0, "{}"]}

  - id: bls/request/optional-arguments
    title: preferred_memory, trace and parameters of None are accepted
    covers: [BLS-01]
    since: request-parameters
    steps:
      - infer: caller
        script:
          - python: |
              memory = pb_utils.PreferredMemory(pb_utils.TRITONSERVER_MEMORY_CPU, 0)
              trace = request.trace()
          - bls:
              model: actor
              options: {preferred_memory: {ref: memory}, trace: {ref: trace}, parameters: null}
              script: [reply: {outputs: {OUT: [1]}}]
            note: response
          - reply: {}
      - {noted: response, expect: {outputs: {OUT: [1]}}}

  - id: bls/request/missing-argument
    title: Leaving out a required argument raises TypeError
    covers: [BLS-01, BLS-02]
    matrix:
      without:
        model-name: {inputs: [], requested_output_names: []}
        inputs: {model_name: actor, requested_output_names: []}
        output-names: {model_name: actor, inputs: []}
    steps:
      - infer: caller
        script: [{call: pb_utils.InferenceRequest, kwargs: $without, note: attempt}, reply: {}]
      - &type-error
        noted: attempt
        expect: {raised: TypeError, message: {contains: incompatible constructor arguments}}

  - id: bls/request/wrong-required-argument
    title: None for a required argument or among the output names raises TypeError, as does a set
    covers: [BLS-02]
    matrix:
      given:
        no-model-name: 'model_name=None, inputs=[], requested_output_names=[]'
        no-inputs: 'model_name="actor", inputs=None, requested_output_names=[]'
        no-output-names: 'model_name="actor", inputs=[], requested_output_names=None'
        none-as-a-name: 'model_name="actor", inputs=[], requested_output_names=["OUT", None]'
        set-of-names: 'model_name="actor", inputs=[], requested_output_names=request.requested_output_names()'
    steps:
      - infer: caller
        script:
          - python: |
              with note_exception("attempt"):
                  pb_utils.InferenceRequest($given)
          - reply: {}
      - *type-error

  - id: bls/request/none-for-an-option
    title: None for an optional argument raises TypeError
    covers: [BLS-02]
    matrix:
      option:
        request-id: {request_id: null}
        correlation-id: {correlation_id: null}
        model-version: {model_version: null}
        flags: {flags: null}
        timeout: {timeout: null}
        preferred-memory: {preferred_memory: null}
        trace: {trace: null}
    steps:
      - infer: caller
        script: [{request: {model: actor, options: $option}, note: attempt}, reply: {}]
      - *type-error

  - id: bls/request/empty-entries
    title: None among the inputs, or an empty output name, raises TritonModelException
    covers: [BLS-03]
    steps:
      - infer: caller
        script:
          - call: pb_utils.InferenceRequest
            kwargs: {request_id: r1, model_name: m, inputs: [null], requested_output_names: []}
            note: input
          - {request: {model: m, outputs: [""], options: {request_id: r1}}, note: output}
          - reply: {}
      - noted: input
        expect:
          raised: TritonModelException
          message: Input tensor for request with id 'r1' and model name 'm' should not be empty.
      - noted: output
        expect:
          raised: TritonModelException
          message: >-
            Requested output name for request with id 'r1' and model name 'm' should not be empty.

  - id: bls/request/correlation-id
    title: A correlation id keeps its type, for the caller and the callee
    covers: [BLS-04, BLS-06]
    matrix:
      id: {small: 7, largest: 18446744073709551615, text: seven, digits: "7"}
    steps:
      - infer: caller
        script:
          - request:
              model: actor
              options: {correlation_id: $id}
              script: [{call: request.correlation_id, note: seen}, reply: {}]
            as: built
          - python: |
              note("seen", built.correlation_id())
              built.exec()
          - reply: {}
      - {noted: seen, count: 2, expect: [$id, $id]}

  - id: bls/request/bad-correlation-id
    title: A correlation id of another type is refused, and so is a negative one
    covers: [BLS-04]
    since: text-correlation-id
    matrix:
      id:
        float:
          value: 1.5
          outcome: {raised: TritonModelException, message: Correlation ID must be integer or string}
        bytes:
          value: {hex: "61"}
          outcome: {raised: TritonModelException, message: Correlation ID must be integer or string}
        negative:
          value: -1
          outcome: {raised: RuntimeError, message: {starts_with: Unable to cast Python instance}}
    steps:
      - infer: caller
        script:
          - {request: {model: actor, options: {correlation_id: $id.value}}, note: attempt}
          - reply: {}
      - {noted: attempt, expect: $id.outcome}

  - id: bls/request/callee-sees-the-options
    title: The callee sees the id, flags and timeout, and set_flags replaces the flags
    covers: [BLS-06]
    since: request-timeout
    steps:
      - infer: caller
        script:
          - request:
              model: actor
              options: {request_id: inner, flags: 1, timeout: 60000000}
              script:
                - {call: request.request_id, note: seen}
                - {call: request.flags, note: seen}
                - {call: request.timeout, note: seen}
                - reply: {}
            as: built
          - python: |
              built.exec()
              built.set_flags(2)
              built.exec()
          - reply: {}
      - {noted: seen, count: 6, expect: [inner, 1, 60000000, inner, 2, 60000000]}

  - id: bls/request/long-id
    title: An id that is longer than any queue between the processes arrives whole
    covers: [BLS-06]
    devices: [cpu]
    timeout: 10
    models: {own_caller: {from: actor}, own_callee: {from: actor}}
    steps:
      - load: [own_caller, own_callee]
      - infer: own_caller
        script:
          - python: long_id = "abc" * 100000
          - &call
            bls:
              model: own_callee
              options: {request_id: {ref: long_id}}
              script:
                - python: note("parts", request.request_id().count("abc"))
                - reply: {}
          - *call
          - *call
          - reply: {}
      - {noted: parts, count: 3, expect: [100000, 100000, 100000]}

  - id: bls/request/nothing-is-inherited
    title: The callee sees nothing of the request that the caller is serving
    covers: [BLS-06]
    steps:
      - infer: caller
        request_id: outer
        parameters: {sequence_id: 5, sequence_start: true, timeout: 60000000, colour: red}
        script:
          - bls:
              model: actor
              script:
                - {call: request.request_id, note: seen}
                - {call: request.correlation_id, note: seen}
                - {call: request.flags, note: seen}
                - {call: request.timeout, note: seen}
                - {call: request.parameters, note: seen}
                - reply: {}
          - reply: {}
      - {noted: seen, count: 5, expect: ["", 0, 0, 0, "{}"]}

  - id: bls/request/is-cancelled
    title: is_cancelled() on a request that the model built does not bring the server down
    covers: [BLS-29]
    server: {load: [board, actor]}
    timeout: 10
    steps:
      - infer: actor
        script:
          - {request: {model: actor}, as: built}
          - {call: built.is_cancelled, note: attempt}
          - reply: {}
      - {noted: attempt, expect: {one_of: [false, {has: {raised: TritonModelException}}]}}
      - discard: server

  - id: bls/request/trace
    title: A call that is given the caller's trace joins it, and one that is not has no context
    covers: [BLS-25]
    since: trace-context
    needs: [tracing]
    server: {load: [board, actor, caller], tracing: true}
    steps:
      - infer: caller
        script:
          - python: |
              import json

              trace = request.trace()
              note("context", trace.get_context())
              # A traceparent is version-trace-span-flags.
              note("caller's trace", json.loads(trace.get_context())["traceparent"].split("-")[1])
          - bls:
              model: actor
              options: {trace: {ref: trace}}
              script:
                - python: |
                    import json

                    context = json.loads(request.trace().get_context())
                    note("callee's trace", context["traceparent"].split("-")[1])
                - reply: {}
          - bls:
              model: actor
              script:
                - python: note("untraced", request.trace().get_context())
                - reply: {}
          - reply: {}
      - {noted: context, expect: {json: {has: {traceparent: {matches: "^00-[0-9a-f]{32}-"}}}}}
      - {noted: caller's trace, as: outer}
      - {noted: callee's trace, expect: {same_as: outer}}
      - {noted: untraced, expect: null}
