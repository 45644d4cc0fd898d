kind: conformance

shared:
  # Notes each request's id and the number of requests in its execute.
  record: &record
    execute:
      - python: note("ran", [request.request_id(), batch_size])
      - reply: {}
  gated: &gated
    execute:
      - python: note("ran", [request.request_id(), batch_size])
      - wait: open
      - reply: {}
  one_row: &one_row {DATA: [[0]]}
  two_rows: &two_rows {DATA: [[0], [0]]}

cases:
  - id: sched/dynamic/no-batcher
    title: Without a batcher, requests run one to an execute, and one at a time on each instance
    covers: [SCHED-01]
    models:
      m: {from: actor, config: "max_batch_size: 8 instance_group {count: 2}", hooks: *gated}
    steps:
      - load: m
      - {stream: m, request_id: a, inputs: *one_row, as: a}
      - {stream: m, request_id: b, inputs: *one_row, as: b}
      - {wait: ran, count: 2}
      - {enqueue: m, inputs: *one_row, as: c}
      - {enqueue: m, inputs: *one_row, as: d}
      - {enqueue: m, inputs: *one_row, as: e}
      - {noted: ran, count: 2, expect: {any_order: [[a, 1], [b, 1]]}}
      - signal: open
      - {receive: d, expect: [{}]}
      - {receive: e, expect: [{}]}
      - {noted: ran, count: 5, expect: {any_order: [[a, 1], [b, 1], [c, 1], [d, 1], [e, 1]]}}
      - {receive: a, expect: [{}]}
      - {receive: b, expect: [{}]}
      - {receive: c, expect: [{}]}

  - id: sched/dynamic/no-batcher-keeps-order
    title: Without a batcher, those that waited for an instance run in arrival order
    covers: [SCHED-01]
    models:
      m: {from: actor, config: "max_batch_size: 8", hooks: *gated}
    steps:
      - load: m
      - {stream: m, request_id: a, inputs: *one_row, as: a}
      - wait: ran
      - {enqueue: m, inputs: *one_row, as: b}
      - {enqueue: m, inputs: *one_row, as: c}
      - {enqueue: m, inputs: *one_row, as: d}
      - signal: open
      - {noted: ran, count: 4, expect: [[a, 1], [b, 1], [c, 1], [d, 1]]}
      - {receive: a, expect: [{}]}
      - {receive: b, expect: [{}]}
      - {receive: c, expect: [{}]}
      - {receive: d, expect: [{}]}

  - id: sched/dynamic/arrival-order
    title: A batch takes whole requests in arrival order, up to max_batch_size rows
    covers: [SCHED-02]
    models:
      m:
        from: actor
        config: "max_batch_size: 4 dynamic_batching {max_queue_delay_microseconds: 60000000}"
        hooks: *record
    steps:
      - load: m
      - {enqueue: m, inputs: *one_row, as: a}
      - {enqueue: m, inputs: *two_rows, as: b}
      - {stream: m, request_id: c, inputs: *two_rows, as: c}
      - {noted: ran, count: 2, expect: [[a, 2], [b, 2]]}
      - {enqueue: m, inputs: *one_row, as: d}
      - {stream: m, request_id: e, inputs: *one_row, expect: [{}]}
      - {noted: ran, count: 5, expect: [[a, 2], [b, 2], [c, 3], [d, 3], [e, 3]]}
      - {receive: a, expect: [{}]}
      - {receive: b, expect: [{}]}
      - {receive: c, expect: [{}]}
      - {receive: d, expect: [{}]}

  - id: sched/dynamic/gathers-while-busy
    title: With no delay, an idle instance takes a lone request, and those that waited go together
    covers: [SCHED-02]
    models:
      m:
        from: actor
        config: "max_batch_size: 3 dynamic_batching {default_queue_policy {max_queue_size: 8}}"
        hooks: *gated
    steps:
      - load: m
      - {stream: m, request_id: a, inputs: *one_row, as: a}
      - wait: ran
      - {enqueue: m, inputs: *one_row, as: b}
      - {enqueue: m, inputs: *one_row, as: c}
      - {enqueue: m, inputs: *one_row, as: d}
      - {enqueue: m, inputs: *one_row, as: e}
      - signal: open
      - {receive: e, expect: [{}]}
      - {noted: ran, count: 5, expect: [[a, 1], [b, 3], [c, 3], [d, 3], [e, 1]]}
      - {receive: a, expect: [{}]}
      - {receive: b, expect: [{}]}
      - {receive: c, expect: [{}]}
      - {receive: d, expect: [{}]}

  - id: sched/dynamic/overdue-batch-has-a-limit
    title: Requests that have waited past the delay still fill no more than max_batch_size rows
    covers: [SCHED-02]
    models:
      m:
        from: actor
        config: |
          max_batch_size: 4
          dynamic_batching {max_queue_delay_microseconds: 1 default_queue_policy {max_queue_size: 8}}
        hooks: *gated
    steps:
      - load: m
      - {stream: m, request_id: a, inputs: *one_row, as: a}
      - wait: ran
      - {enqueue: m, inputs: *two_rows, as: b}
      - {enqueue: m, inputs: *two_rows, as: c}
      - {enqueue: m, inputs: *one_row, as: d}
      - signal: open
      - {noted: ran, count: 4, expect: [[a, 1], [b, 2], [c, 2], [d, 1]]}
      - {receive: a, expect: [{}]}
      - {receive: b, expect: [{}]}
      - {receive: c, expect: [{}]}
      - {receive: d, expect: [{}]}

  - id: sched/dynamic/preferred-size-or-delay
    title: A batch leaves as soon as it has a preferred size, and any other after the delay
    covers: [SCHED-03]
    models:
      patient:
        from: actor
        config: >-
          max_batch_size: 8
          dynamic_batching {preferred_batch_size: [2, 4] max_queue_delay_microseconds: 60000000}
        hooks: *record
      hasty:
        from: actor
        config: "max_batch_size: 8 dynamic_batching {max_queue_delay_microseconds: 300000}"
        hooks: *record
    steps:
      - load: [patient, hasty]
      - {enqueue: patient, inputs: {DATA: [[0], [0], [0]]}, as: a}
      - {stream: patient, request_id: b, inputs: *one_row, expect: [{}]}
      - {enqueue: patient, inputs: *one_row, as: c}
      - {stream: patient, request_id: d, inputs: *one_row, expect: [{}]}
      - {infer: hasty, request_id: e, inputs: *one_row, takes: {at_least: 0.3}}
      - {noted: ran, count: 5, expect: [[a, 2], [b, 2], [c, 2], [d, 2], [e, 1]]}
      - {receive: a, expect: [{}]}
      - {receive: c, expect: [{}]}

  - id: sched/dynamic/unlike-requests
    title: Another shape or another set of inputs starts a new batch, but a ragged input does not
    covers: [SCHED-04]
    models:
      m:
        from: actor
        config: >-
          max_batch_size: 2
          dynamic_batching {max_queue_delay_microseconds: 60000000}
          input {name: "RAGGED" data_type: TYPE_INT32 dims: -1 optional: true allow_ragged_batch: true}
        hooks: *record
    steps:
      - load: m
      - {enqueue: m, inputs: {DATA: [[0]]}, as: narrow}
      - {stream: m, request_id: wide, inputs: {DATA: [[0, 0]]}, as: wide}
      - {receive: narrow, expect: [{}]}
      - {stream: m, request_id: short, inputs: {DATA: [[0, 0]], RAGGED: [[0]]}, as: short}
      - {receive: wide, expect: [{}]}
      - {stream: m, request_id: long, inputs: {DATA: [[0, 0]], RAGGED: [[0, 0]]}, expect: [{}]}
      - {noted: ran, count: 4, expect: [[narrow, 1], [wide, 1], [short, 2], [long, 2]]}
      - {receive: short, expect: [{}]}

  - id: sched/dynamic/statistics
    title: Four requests of two rows in one batch count as 4 requests, 8 inferences and 1 execution
    covers: [SCHED-05]
    models:
      tallied:
        from: actor
        config: "max_batch_size: 8 dynamic_batching {max_queue_delay_microseconds: 60000000}"
        hooks: *record
    steps:
      - load: tallied
      - statistics: tallied
        expect: {has: {last_inference: 0, inference_count: 0, execution_count: 0, batch_stats: []}}
      - {parallel: [[{infer: tallied, inputs: *two_rows}]], copies: 4}
      - statistics: tallied
        eventually: true
        expect:
          has:
            name: tallied
            version: "1"
            last_inference: {at_least: 1}
            inference_count: 8
            execution_count: 1
            inference_stats:
              has:
                success: {count: 4, ns: {at_least: 1}}
                fail: {count: 0, ns: 0}
                queue: {count: 4, ns: {at_least: 1}}
                compute_infer: {count: 4, ns: {at_least: 1}}
            batch_stats: [{has: {batch_size: 8, compute_infer: {count: 1, ns: {at_least: 1}}}}]
      - metrics: '{model="tallied",version="1"}'
        eventually: true
        expect:
          contains:
            - nv_inference_request_success{model="tallied",version="1"} 4
            - nv_inference_count{model="tallied",version="1"} 8
            - nv_inference_exec_count{model="tallied",version="1"} 1
            - nv_inference_pending_request_count{model="tallied",version="1"} 0
