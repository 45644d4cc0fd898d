kind: conformance

shared:
  gated: &gated
    execute:
      - {call: request.request_id, note: ran}
      - wait: open
      - reply: {}
  row: &row {DATA: [[0]]}

cases:
  - id: sched/queue/timeout
    title: A request that outwaits the policy is rejected, and its own timeout needs permission
    covers: [SCHED-06]
    models:
      timed:
        from: actor
        config: >-
          max_batch_size: 2
          dynamic_batching {
            max_queue_delay_microseconds: 60000000
            priority_levels: 4
            default_priority_level: 1
            default_queue_policy {default_timeout_microseconds: 60000000}
            priority_queue_policy {key: 2 value {allow_timeout_override: true}}
            priority_queue_policy {
              key: 3 value {default_timeout_microseconds: 60000000 allow_timeout_override: true}
            }
            priority_queue_policy {key: 4 value {default_timeout_microseconds: 100000}}
          }
        hooks: *gated
    steps:
      - load: timed
      - signal: open
      - infer: timed
        inputs: *row
        parameters: {priority: 4}
        expect: {error: {code: UNAVAILABLE, message: Request timeout expired}}
        takes: {at_least: 0.1}
      - infer: timed
        inputs: *row
        parameters: {priority: 3, timeout: 1000}
        expect: {error: {code: UNAVAILABLE, message: Request timeout expired}}
      - {enqueue: timed, inputs: *row, parameters: {priority: 1, timeout: 1000}, as: not allowed}
      - {receive: not allowed, expect: [], then: silence}
      - {stream: timed, request_id: company, inputs: *row, expect: [{}]}
      - {enqueue: timed, inputs: *row, parameters: {priority: 2, timeout: 1000}, as: no default}
      - {receive: no default, expect: [], then: silence}
      - {stream: timed, request_id: company, inputs: *row, expect: [{}]}
      - {noted: ran, count: 4, expect: [not allowed, company, company, no default]}

  - id: sched/queue/timeout-while-busy
    title: A request is rejected even while every instance is busy, and counted as REJECTED
    covers: [SCHED-06, SCHED-34]
    since: failure-reason
    models:
      busy:
        from: actor
        config: >-
          dynamic_batching {
            default_queue_policy {default_timeout_microseconds: 60000000 allow_timeout_override: true}
          }
        hooks: *gated
    steps:
      - load: busy
      - {stream: busy, as: running}
      - wait: ran
      - {enqueue: busy, parameters: {timeout: 60000000}, as: patient}
      - {stream: busy, parameters: {timeout: 1000}, as: hasty}
      - metrics: nv_inference_request_failure{model="busy",reason="REJECTED"
        eventually: true
        expect: ['nv_inference_request_failure{model="busy",reason="REJECTED",version="1"} 1']
      - {receive: hasty, expect: [{error: {message: Request timeout expired}}]}
      - signal: open
      - {receive: patient, expect: [{}]}
      - {statistics: busy, expect: {has: {inference_stats: {has: {fail: {has: {count: 1}}}}}}}
      - {receive: running, expect: [{}]}

  - id: sched/queue/delay
    title: Under DELAY, a request that has outwaited its timeout goes behind those that have not
    covers: [SCHED-28]
    models:
      m:
        from: actor
        config: >-
          dynamic_batching {
            default_queue_policy {
              timeout_action: DELAY default_timeout_microseconds: 60000000 allow_timeout_override: true
            }
          }
        hooks: *gated
    steps:
      - load: m
      - {stream: m, request_id: running, as: running}
      - wait: ran
      - {enqueue: m, parameters: {timeout: 1}, as: late}
      - {enqueue: m, as: punctual}
      - signal: open
      - {noted: ran, count: 3, expect: [running, punctual, late]}
      - {receive: late, expect: [{}]}
      - {receive: running, expect: [{}]}
      - {receive: punctual, expect: [{}]}

  - id: sched/queue/size
    title: A request beyond max_queue_size is refused, and a running one takes no place
    covers: [SCHED-06]
    models:
      small:
        from: actor
        config: "max_batch_size: 1 dynamic_batching {default_queue_policy {max_queue_size: 2}}"
        hooks: *gated
    steps:
      - load: small
      - {stream: small, request_id: a, inputs: *row, as: a}
      - wait: ran
      - {enqueue: small, inputs: *row, as: b}
      - {enqueue: small, inputs: *row, as: c}
      - infer: small
        inputs: *row
        request_id: d
        expect: {error: {code: UNAVAILABLE, message: "[request id: d] Exceeds maximum queue size"}}
      - signal: open
      - {receive: c, expect: [{}]}
      - {infer: small, request_id: e, inputs: *row}
      - {noted: ran, count: 4, expect: [a, b, c, e]}
      - {statistics: small, expect: {has: {inference_stats: {has: {fail: {has: {count: 0}}}}}}}
      - {receive: a, expect: [{}]}
      - {receive: b, expect: [{}]}

  - id: sched/queue/priorities
    title: Lower numbers run first, and a priority that is absent or out of range is the default
    covers: [SCHED-07]
    models:
      m:
        from: actor
        config: "max_batch_size: 1 dynamic_batching {priority_levels: 3 default_priority_level: 2}"
        hooks: *gated
    steps:
      - load: m
      - {stream: m, request_id: running, inputs: *row, as: running}
      - wait: ran
      - {enqueue: m, inputs: *row, parameters: {priority: 3}, as: low}
      - {enqueue: m, inputs: *row, as: absent}
      - {enqueue: m, inputs: *row, parameters: {priority: 9}, as: out of range}
      - {enqueue: m, inputs: *row, parameters: {priority: 1}, as: high}
      - {enqueue: m, inputs: *row, parameters: {priority: 1}, as: high too}
      - signal: open
      - {receive: low, expect: [{}]}
      - {noted: ran, count: 6, expect: [running, high, high too, absent, out of range, low]}
      - {receive: running, expect: [{}]}
      - {receive: absent, expect: [{}]}
      - {receive: out of range, expect: [{}]}
      - {receive: high, expect: [{}]}
      - {receive: high too, expect: [{}]}

  - id: sched/queue/preserve-ordering
    title: With preserve_ordering, a finished request waits for an earlier one on another instance
    covers: [SCHED-07]
    matrix:
      ordering:
        kept: {preserve: true, early: [], then: silence, late: [{outputs: {OUT: [[2]]}}]}
        free: {preserve: false, early: [{outputs: {OUT: [[2]]}}], then: more, late: []}
    models:
      m:
        from: actor
        config: >-
          max_batch_size: 1
          dynamic_batching {preserve_ordering: ${ordering.preserve}}
          instance_group {count: 2}
    steps:
      - load: m
      - stream: m
        rows: 1
        script: [signal: first runs, wait: open, reply: {outputs: {OUT: [[1]]}}]
        as: first
      - wait: first runs
      - {stream: m, rows: 1, script: [reply: {outputs: {OUT: [[2]]}}], as: second}
      - {statistics: m, eventually: true, expect: {has: {execution_count: 1}}}
      - {receive: second, expect: $ordering.early, then: $ordering.then}
      - signal: open
      - {receive: first, expect: [{outputs: {OUT: [[1]]}}]}
      - {receive: second, expect: $ordering.late}

  - id: sched/queue/wrong-config
    title: Priorities and policies that cannot work fail the load
    covers: [SCHED-29]
    matrix:
      config:
        no-default-level:
          batching: "priority_levels: 2"
          expect: default priority level must be in range [1, 2] for m
        policy-without-level:
          batching: "priority_levels: 2 default_priority_level: 1 priority_queue_policy {key: 3 value {}}"
          expect: priority queue policy must have priority level in range [1, 2] for m
        ordering-and-priorities:
          batching: "preserve_ordering: true priority_levels: 2 default_priority_level: 1"
          expect: Only one priority level is allowed when 'preserve_ordering' is true for m
        ordering-and-delay:
          batching: >-
            preserve_ordering: true
            default_queue_policy {timeout_action: DELAY default_timeout_microseconds: 1}
          expect: Queue policy can not have DELAY as timeout action when 'preserve_ordering' is true for m
    models:
      m: {from: add_sub, config: "dynamic_batching {${config.batching}}"}
    steps:
      - {load: m, expect: {error: {contains: failed to poll from model repository}}}
      - logged: $config.expect
