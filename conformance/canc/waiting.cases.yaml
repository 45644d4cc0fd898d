kind: conformance
devices: [cpu, gpu]

shared:
  row: &row {DATA: [[0]]}
  # Holds the instance until it is cancelled itself. The server hears of cancellations in order, so
  # it knows of every earlier one by then.
  blocks: &blocks [signal: blocking, {call: request.is_cancelled, until: true}, reply: {}]
  record: &record
    execute:
      - python: note("ran", [request.request_id(), request.is_cancelled()])
      - reply: {}
  not_started: &not_started {error: {contains: must specify the START flag}}

cases:
  - id: canc/waiting/dynamic-queue
    title: A request cancelled in the batcher's queue never reaches execute
    covers: [CANC-06]
    models:
      m:
        from: actor
        config: "max_batch_size: 1 dynamic_batching {default_queue_policy {max_queue_size: 8}}"
        hooks: *record
    steps:
      - load: m
      - {stream: m, rows: 1, script: *blocks, as: blocker}
      - wait: blocking
      - {enqueue: m, inputs: *row, as: a}
      - {enqueue: m, inputs: *row, as: b}
      - {enqueue: m, inputs: *row, as: c}
      - cancel: b
      - cancel: blocker
      - {receive: b, expect: [{error: {code: CANCELLED}}]}
      - {receive: c, expect: [{}]}
      - {noted: ran, count: 2, expect: [[a, false], [c, false]]}
      - {receive: a, expect: [{}]}

  - id: canc/waiting/past-the-queue
    title: Without a batcher, or once its batch is formed, a cancelled request reaches execute
    covers: [CANC-11]
    matrix:
      scheduler:
        none: {config: "", ran: [[a, true], [b, true], [c, true], [last, false]]}
        dynamic: {config: "dynamic_batching {}", ran: [[a, true], [b, true], [last, false]]}
    models:
      m: {from: actor, config: "max_batch_size: 1 ${scheduler.config}", hooks: *record}
    steps:
      - load: m
      - {stream: m, rows: 1, script: *blocks, as: blocker}
      - wait: blocking
      - {enqueue: m, inputs: *row, as: a}
      - {enqueue: m, inputs: *row, as: b}
      - {enqueue: m, inputs: *row, as: c}
      - {enqueue: m, inputs: *row, as: last}
      # Nothing shows when Triton's batcher thread has had its turn.
      - {receive: last, expect: [], then: silence}
      - cancel: a
      - cancel: b
      - cancel: c
      - cancel: blocker
      - {receive: last, expect: [{}]}
      - {noted: ran, count: 3, expect: $scheduler.ran}

  - id: canc/waiting/sequence
    title: A cancelled request takes its sequence's waiting requests with it, and frees the slot
    covers: [CANC-07]
    matrix:
      strategy: {direct: "direct {}", oldest: "oldest {}"}
    models:
      m:
        from: actor
        config: "max_batch_size: 1 sequence_batching {max_sequence_idle_microseconds: 60000000 $strategy}"
        hooks:
          execute:
            - python: note("ran", [request.request_id(), request.flags()])
            - reply: {}
    steps:
      - load: m
      - {stream: m, rows: 1, script: *blocks, parameters: {sequence_id: 1, sequence_start: true}, as: blocker}
      - wait: blocking
      - {enqueue: m, inputs: *row, parameters: {sequence_id: 1}, as: queued}
      # Unary, so that its error has a code.
      - {infer: m, inputs: *row, parameters: {sequence_id: 1}, as: behind it}
      - metrics: nv_inference_pending_request_count{model="m"
        eventually: true
        expect: [ends_with: " 2"]
      - {enqueue: m, inputs: *row, parameters: {sequence_id: 2, sequence_start: true}, as: before it}
      - {enqueue: m, inputs: *row, parameters: {sequence_id: 2}, as: backlogged}
      - {enqueue: m, inputs: *row, parameters: {sequence_id: 3, sequence_start: true}, as: heir}
      - cancel: queued
      - cancel: backlogged
      - cancel: blocker
      - {receive: behind it, expect: {error: {code: CANCELLED}}}
      - {receive: before it, expect: [{error: {message: ""}}]}
      - {receive: heir, expect: [{}]}
      - {infer: m, request_id: heir ends, inputs: *row, parameters: {sequence_id: 3, sequence_end: true}}
      - {noted: ran, count: 2, expect: [[heir, 1], [heir ends, 2]]}
      - {infer: m, inputs: *row, parameters: {sequence_id: 2}, expect: *not_started}
      - {infer: m, inputs: *row, parameters: {sequence_id: 1}, expect: *not_started}

  - id: canc/waiting/counted
    title: Each request that a scheduler drops is counted as CANCELED, and one that ran is not
    covers: [CANC-09]
    since: failure-reason
    matrix:
      scheduler:
        # Each has a name of its own, since Triton keeps a model's failure counters past its unload.
        dynamic:
          model: drops_requests
          config: "dynamic_batching {default_queue_policy {max_queue_size: 8}}"
          dropped: 1
          third: {}
        sequence:
          model: drops_sequences
          config: "sequence_batching {max_sequence_idle_microseconds: 60000000}"
          dropped: 2
          third: {error: {}}
    models:
      $scheduler.model: {from: actor, config: $scheduler.config, hooks: *record}
    steps:
      - load: $scheduler.model
      - {stream: $scheduler.model, script: *blocks, parameters: {sequence_id: 1, sequence_start: true}, as: blocker}
      - wait: blocking
      - {enqueue: $scheduler.model, parameters: {sequence_id: 1}, as: second}
      - {enqueue: $scheduler.model, parameters: {sequence_id: 1, sequence_end: true}, as: third}
      - cancel: second
      - cancel: blocker
      - metrics: '{model="${scheduler.model}",'
        eventually: true
        expect:
          contains:
            - nv_inference_request_failure{model="${scheduler.model}",reason="CANCELED",version="1"} ${scheduler.dropped}
            - nv_inference_pending_request_count{model="${scheduler.model}",version="1"} 0
      - {receive: third, expect: [$scheduler.third]}

  - id: canc/waiting/rescheduled
    title: A cancelled request gets no further pass, and its slot is freed
    covers: [CANC-07]
    since: release-flags
    models:
      m:
        from: actor
        config: "sequence_batching {iterative_sequence: true max_sequence_idle_microseconds: 60000000}"
    steps:
      - load: m
      - infer: m
        script:
          - signal: pass
          - {call: request.is_cancelled, until: true}
          - {call: request.set_release_flags, args: [2]}
        as: endless
      - wait: pass
      - cancel: endless
      - {infer: m, script: [reply: {}]}
      - {noted: pass, count: 1, expect: [true]}
