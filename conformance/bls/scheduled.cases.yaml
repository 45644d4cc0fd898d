kind: conformance
devices: [cpu, gpu]

cases:
  - id: bls/scheduled/sequences
    title: Two threads each drive a sequence, and their sums stay apart
    covers: [BLS-23]
    models: {sum: {from: running_sum}}
    steps:
      - load: sum
      - infer: caller
        script:
          - together:
              - - {bls: {model: sum, inputs: {IN: [[1]]}, options: {correlation_id: 1, flags: 1}}, note: ones}
                - wait: tens
                - {bls: {model: sum, inputs: {IN: [[2]]}, options: {correlation_id: 1}}, note: ones}
                - {bls: {model: sum, inputs: {IN: [[3]]}, options: {correlation_id: 1, flags: 2}}, note: ones}
              - - {bls: {model: sum, inputs: {IN: [[10]]}, options: {correlation_id: 2, flags: 1}}, note: tens}
                - wait: ones
                - {bls: {model: sum, inputs: {IN: [[20]]}, options: {correlation_id: 2}}, note: tens}
                - {bls: {model: sum, inputs: {IN: [[30]]}, options: {correlation_id: 2, flags: 2}}, note: tens}
          - {bls: {model: sum, inputs: {IN: [[4]]}, options: {correlation_id: 1}}, note: after the end}
          - reply: {}
      - {noted: ones, count: 3, expect: [outputs: {SUM: [[1]]}, outputs: {SUM: [[3]]}, outputs: {SUM: [[6]]}]}
      - {noted: tens, count: 3, expect: [outputs: {SUM: [[10]]}, outputs: {SUM: [[30]]}, outputs: {SUM: [[60]]}]}
      - noted: after the end
        expect:
          error:
            code: INTERNAL
            message:
              starts_with: "Model sum - Error when running inference: "
              contains: must specify the START flag

  - id: bls/scheduled/timeout
    title: A call whose timeout runs out in the callee's queue gets an error and no tensors
    covers: [BLS-24]
    models:
      slow:
        from: actor
        config: >-
          max_batch_size: 2
          dynamic_batching {
            max_queue_delay_microseconds: 60000000
            default_queue_policy {default_timeout_microseconds: 60000000 allow_timeout_override: true}
          }
    steps:
      - load: slow
      - infer: caller
        script:
          - bls: {model: slow, rows: 1, script: [reply: {outputs: {OUT: [[1]]}}], options: {timeout: 1000}}
            note: response
          - reply: {}
      - {noted: response, expect: {error: {has: {message: {contains: Request timeout expired}}}}}
