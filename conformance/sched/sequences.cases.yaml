kind: conformance

axes:
  strategy:
    direct: "direct {}"
    oldest: "oldest {}"

shared:
  row: &row {DATA: [[0]]}
  replies: &replies {execute: [reply: {}]}
  # Notes each request's id and the number of requests in its execute.
  gated: &gated
    execute:
      - python: note("ran", [request.request_id(), batch_size])
      - wait: open
      - reply: {}
  not_started: &not_started
    error:
      code: INVALID_ARG
      contains: must specify the START flag on the first request of the sequence

cases:
  - id: sched/sequences/refusals
    title: A request needs an id, one row, and a sequence that has started and not ended
    covers: [SCHED-08, SCHED-09]
    models:
      m:
        from: actor
        config: "max_batch_size: 2 sequence_batching {max_sequence_idle_microseconds: 60000000}"
        hooks: *replies
    steps:
      - load: m
      - infer: m
        inputs: *row
        parameters: {sequence_start: true}
        expect: &no_id
          error:
            code: INVALID_ARG
            message: inference request to model 'm' must specify a non-zero or non-empty correlation ID
      - {infer: m, inputs: *row, parameters: {sequence_id: "", sequence_start: true}, expect: *no_id}
      - infer: m
        inputs: {DATA: [[0], [0]]}
        parameters: {sequence_id: 7, sequence_start: true}
        expect:
          error:
            code: INVALID_ARG
            contains: must specify batch-size 1 due to requirements of sequence batcher
      - {infer: m, inputs: *row, parameters: {sequence_id: 7}, expect: *not_started}
      - {infer: m, inputs: *row, parameters: {sequence_id: 7, sequence_start: true}}
      - {infer: m, inputs: *row, parameters: {sequence_id: "7"}, expect: *not_started}
      - {infer: m, inputs: *row, parameters: {sequence_id: 7, sequence_start: true}}
      - logged: sequence 7 for model 'm' has a conflict.
      - {infer: m, inputs: *row, parameters: {sequence_id: 7, sequence_end: true}}
      - {infer: m, inputs: *row, parameters: {sequence_id: 7}, expect: *not_started}

  - id: sched/sequences/closed-on-arrival
    title: A sequence takes no more requests once its END has arrived, though that has not run yet
    covers: [SCHED-09]
    matrix: [strategy]
    models:
      m:
        from: actor
        config: |
          max_batch_size: 1
          sequence_batching {max_sequence_idle_microseconds: 60000000 ${strategy}}
        hooks: *gated
    timeout: 10
    steps:
      - load: m
      - {stream: m, inputs: *row, parameters: {sequence_id: 7, sequence_start: true}, as: first}
      - wait: ran
      - {enqueue: m, inputs: *row, parameters: {sequence_id: 7, sequence_end: true}, as: last}
      - {infer: m, inputs: *row, parameters: {sequence_id: 7}, expect: *not_started}
      - signal: open
      - {receive: last, expect: [{}]}
      - {receive: first, expect: [{}]}

  - id: sched/sequences/idle
    title: An idle sequence loses its slot, and the model is not told
    covers: [SCHED-09]
    matrix: [strategy]
    models:
      m:
        from: actor
        config: "sequence_batching {max_sequence_idle_microseconds: 200000 $strategy}"
        hooks: {execute: [{call: request.correlation_id, note: ran}, reply: {}]}
    steps:
      - load: m
      - repeat: 1
        takes: {at_least: 0.2}
        steps:
          - {infer: m, inputs: &one {DATA: [0]}, parameters: {sequence_id: 1, sequence_start: true}}
          - {infer: m, inputs: *one, parameters: {sequence_id: 2, sequence_start: true, sequence_end: true}}
      - {infer: m, inputs: *one, parameters: {sequence_id: 1}, expect: *not_started}
      - {noted: ran, count: 2, expect: [1, 2]}

  - id: sched/sequences/one-instance-in-order
    title: A sequence stays on its instance, and its waiting requests run one by one, in order
    covers: [SCHED-10]
    matrix: [strategy, id: {number: 6, text: five}]
    models:
      m:
        from: actor
        config: >-
          max_batch_size: 4
          instance_group {count: 2}
          sequence_batching {max_sequence_idle_microseconds: 60000000 $strategy}
        hooks:
          execute:
            - python: note(f"ran on {instance}", [request.request_id(), batch_size])
            - signal: running
            - wait: open
            - reply: {}
    steps:
      - load: m
      - infer: m
        rows: 1
        parameters: {sequence_id: $id, sequence_start: true, sequence_end: true}
        script: [reply: {}]
      - {stream: m, request_id: a1, inputs: *row, parameters: {sequence_id: 5, sequence_start: true}, as: a1}
      - {stream: m, request_id: b1, inputs: *row, parameters: {sequence_id: $id, sequence_start: true}, as: b1}
      - {wait: running, count: 2}
      - {enqueue: m, inputs: *row, parameters: {sequence_id: 5}, as: a2}
      - {enqueue: m, inputs: *row, parameters: {sequence_id: 5, sequence_end: true}, as: a3}
      - {enqueue: m, inputs: *row, parameters: {sequence_id: $id}, as: b2}
      - {enqueue: m, inputs: *row, parameters: {sequence_id: $id, sequence_end: true}, as: b3}
      - signal: open
      - {receive: a3, expect: [{}]}
      - {receive: b3, expect: [{}]}
      - noted: ran on m_0_0
        count: 3
        expect: &one_whole_sequence
          one_of: [[[a1, 1], [a2, 1], [a3, 1]], [[b1, 1], [b2, 1], [b3, 1]]]
      - {noted: ran on m_0_1, count: 3, expect: *one_whole_sequence}
      - {receive: a1, expect: [{}]}
      - {receive: b1, expect: [{}]}
      - {receive: a2, expect: [{}]}
      - {receive: b2, expect: [{}]}

  - id: sched/sequences/backlog
    title: Sequences beyond the slots wait their turn, unless a request's timeout runs out first
    covers: [SCHED-10, SCHED-30]
    matrix: [strategy]
    models:
      m:
        from: actor
        config: "max_batch_size: 1 sequence_batching {max_sequence_idle_microseconds: 60000000 $strategy}"
        hooks: {execute: [{call: request.request_id, note: ran}, reply: {}]}
    steps:
      - load: m
      - {infer: m, request_id: a1, inputs: *row, parameters: {sequence_id: 1, sequence_start: true}}
      - {enqueue: m, inputs: *row, parameters: {sequence_id: 2, sequence_start: true}, as: b1}
      - {enqueue: m, inputs: *row, parameters: {sequence_id: 3, sequence_start: true, sequence_end: true}, as: c}
      - {enqueue: m, inputs: *row, parameters: {sequence_id: 4, sequence_start: true}, as: d1}
      - infer: m
        inputs: *row
        parameters: {sequence_id: 4, timeout: 100000}
        expect: {error: {code: UNAVAILABLE, message: &expired timeout of the corresponding sequence has been expired}}
      - {receive: d1, expect: [{error: {message: *expired}}]}
      - {infer: m, inputs: *row, parameters: {sequence_id: 4}, expect: *not_started}
      - {infer: m, request_id: a2, inputs: *row, parameters: {sequence_id: 1, sequence_end: true}}
      - {receive: b1, expect: [{}]}
      - {infer: m, request_id: b2, inputs: *row, parameters: {sequence_id: 2, sequence_end: true}}
      - {receive: c, expect: [{}]}
      - {noted: ran, count: 5, expect: [a1, a2, b1, b2, c]}

  - id: sched/sequences/placeholders
    title: A sequence keeps its position, and a placeholder stands in for each idle one below it
    covers: [SCHED-14]
    models:
      direct:
        from: actor
        config: >-
          max_batch_size: 4
          sequence_batching {
            max_sequence_idle_microseconds: 60000000
            control_input {name: "READY" control {kind: CONTROL_SEQUENCE_READY bool_false_true: [false, true]}}
            control_input {name: "ID" control {kind: CONTROL_SEQUENCE_CORRID data_type: TYPE_UINT64}}
          }
        hooks:
          execute:
            - python: |
                note("ran", [inputs[name].as_numpy().item(0) for name in ("READY", "ID", "TEXT")])
                note("asked for", request.requested_output_names())
            - reply: {outputs: {OUT: [[{ref: position}]]}}
    steps:
      - load: direct
      - infer: direct
        inputs: {TEXT: [[a]]}
        parameters: {sequence_id: 10, sequence_start: true}
        outputs: [OUT]
        expect: {outputs: {OUT: [[0]]}}
      - infer: direct
        inputs: {TEXT: [[b]]}
        parameters: {sequence_id: 20, sequence_start: true}
        outputs: [OUT]
        expect: {outputs: {OUT: [[1]]}}
      - {noted: asked for, count: 3, expect: [{set: [OUT]}, {set: []}, {set: [OUT]}]}
      - infer: direct
        inputs: {TEXT: [[c]]}
        parameters: {sequence_id: 10, sequence_end: true}
        expect: {outputs: {OUT: [[0]]}}
      - infer: direct
        inputs: {TEXT: [[d]]}
        parameters: {sequence_id: 20}
        expect: {outputs: {OUT: [[1]]}}
      - noted: ran
        count: 6
        expect:
          - [true, 10, {bytes: a}]
          - [false, 0, {bytes: ""}]
          - [true, 20, {bytes: b}]
          - [true, 10, {bytes: c}]
          - [false, 0, {bytes: ""}]
          - [true, 20, {bytes: d}]
      - statistics: direct
        eventually: true
        expect:
          has:
            inference_count: 4
            batch_stats: [{has: {batch_size: 1}}, {has: {batch_size: 2}}]

  - id: sched/sequences/placeholder-needs-an-entry
    title: A model that answers only the real request of a padded batch fails it
    covers: [SCHED-14]
    models:
      m:
        from: actor
        config: "max_batch_size: 2 sequence_batching {max_sequence_idle_microseconds: 60000000}"
        hooks: {execute: [{response: {}, as: only}, return: [{ref: only}]]}
    steps:
      - load: m
      - {infer: m, inputs: *row, parameters: {sequence_id: 1, sequence_start: true}}
      - infer: m
        inputs: *row
        parameters: {sequence_id: 2, sequence_start: true, sequence_end: true}
        expect: {error: {contains: "InferenceRequest(s) size is:2, and InferenceResponse(s) size is:1"}}
      - {infer: m, inputs: *row, parameters: {sequence_id: 1, sequence_end: true}}

  - id: sched/sequences/slot-utilization
    title: A direct batch waits for enough of its slots, and another shape waits for the next batch
    covers: [SCHED-31]
    models:
      m:
        from: actor
        config: >-
          max_batch_size: 2
          sequence_batching {
            max_sequence_idle_microseconds: 60000000
            direct {minimum_slot_utilization: 1 max_queue_delay_microseconds: 60000000}
          }
        hooks: *gated
    steps:
      - load: m
      - signal: open
      - {enqueue: m, inputs: *row, parameters: {sequence_id: 1, sequence_start: true}, as: a1}
      - stream: m
        request_id: wide
        inputs: {DATA: [[0, 0]]}
        parameters: {sequence_id: 2, sequence_start: true, sequence_end: true}
        as: wide
      - {noted: ran, count: 2, expect: [[a1, 2], ["", 2]]}
      - {infer: m, request_id: a2, inputs: {DATA: [[0, 0]]}, parameters: {sequence_id: 1, sequence_end: true}}
      - {noted: ran, count: 4, expect: [[a1, 2], ["", 2], [a2, 2], [wide, 2]]}
      - {receive: a1, expect: [{}]}
      - {receive: wide, expect: [{}]}

  - id: sched/sequences/oldest
    title: An oldest-first batch has the oldest requests of the candidates, and no placeholders
    covers: [SCHED-15]
    models:
      m:
        from: actor
        config: >-
          max_batch_size: 2
          sequence_batching {
            max_sequence_idle_microseconds: 60000000
            oldest {max_candidate_sequences: 3 max_queue_delay_microseconds: 60000000}
          }
        hooks: *gated
    steps:
      - load: m
      - signal: open
      - {enqueue: m, inputs: *row, parameters: {sequence_id: 1, sequence_start: true}, as: a1}
      - {enqueue: m, inputs: *row, parameters: {sequence_id: 1}, as: a2}
      - {stream: m, request_id: b1, inputs: *row, parameters: {sequence_id: 2, sequence_start: true}, expect: [{}]}
      - {stream: m, request_id: c1, inputs: *row, parameters: {sequence_id: 3, sequence_start: true}, expect: [{}]}
      # No candidate yet, so it cannot share a batch with the request that follows.
      - {enqueue: m, inputs: *row, parameters: {sequence_id: 4, sequence_start: true, sequence_end: true}, as: d}
      - {enqueue: m, inputs: *row, parameters: {sequence_id: 3}, as: c2}
      - {stream: m, request_id: b2, inputs: *row, parameters: {sequence_id: 2, sequence_end: true}, expect: [{}]}
      - {stream: m, request_id: a3, inputs: *row, parameters: {sequence_id: 1, sequence_end: true}, expect: [{}]}
      - noted: ran
        count: 8
        expect:
          - [a1, 2]
          - [b1, 2]
          - &a2_or_c1 {one_of: [[a2, 2], [c1, 2]]}
          - *a2_or_c1
          - [c2, 2]
          - [b2, 2]
          - &d_or_a3 {one_of: [[d, 2], [a3, 2]]}
          - *d_or_a3
      - {receive: a1, expect: [{}]}
      - {receive: a2, expect: [{}]}
      - {receive: d, expect: [{}]}
      - {receive: c2, expect: [{}]}
