kind: conformance

# Each call that the server refuses can abort Triton (MET-14), so every case has a server of its own
# and makes few such calls. One step tests all of a case's refusals, since a case ends at its first
# failing step, and a refusal that Triton has garbled must not hide the wording of the next.
shared:
  - &alone {load: [board, actor]}
  - &counter
    call: pb_utils.MetricFamily
    args: [things, Sum, ref: pb_utils.MetricFamily.COUNTER]
    keep: counters
  - &gauge
    call: pb_utils.MetricFamily
    args: [level, Level, ref: pb_utils.MetricFamily.GAUGE]
    keep: gauges
  - &histogram
    call: pb_utils.MetricFamily
    args: [sizes, Sizes, ref: pb_utils.MetricFamily.HISTOGRAM]
    keep: histograms

cases:
  - id: met/refusals/counter
    title: A counter neither goes down nor is set
    covers: [MET-03]
    server: *alone
    timeout: 10
    steps:
      - infer: actor
        script:
          - *counter
          - {call: counters.Metric, args: [{}], as: metric}
          - {call: metric.increment, args: [2]}
          - {call: metric.increment, args: [-1], note: attempts}
          - {call: metric.set, args: [1], note: attempts}
          - {call: metric.value, note: value}
          - reply: {}
      - {noted: value, expect: 2.0}
      - noted: attempts
        count: 2
        expect:
          - raised: TritonModelException
            message:
              starts_with: "Failed to increment metric value: Failed to process the request for model 'actor_0"
              contains: can only be incremented monotonically by non-negative values
          - raised: TritonModelException
            message:
              starts_with: "Failed to set metric value: "
              ends_with: TRITONSERVER_METRIC_KIND_COUNTER does not support Set
      - discard: server

  - id: met/refusals/observe
    title: Neither a counter nor a gauge observes
    covers: [MET-04]
    since: histogram
    server: *alone
    timeout: 10
    steps:
      - infer: actor
        script:
          - *counter
          - *gauge
          - {call: counters.Metric, args: [{}], as: counter}
          - {call: gauges.Metric, args: [{}], as: gauge}
          - {call: counter.observe, args: [1], note: attempts}
          - {call: gauge.observe, args: [1], note: attempts}
          - reply: {}
      - noted: attempts
        count: 2
        expect:
          each:
            raised: TritonModelException
            message:
              starts_with: "Failed to observe metric value: "
              ends_with: does not support Observe
      - discard: server

  - id: met/refusals/histogram
    title: A histogram has no single value to read, increment or set
    covers: [MET-06]
    since: histogram
    server: *alone
    timeout: 10
    matrix:
      operation:
        value:
          name: value
          args: []
          lead: "Failed to get metric value: "
          error: TRITONSERVER_METRIC_KIND_HISTOGRAM does not support Value
        increment:
          name: increment
          args: [1]
          lead: "Failed to increment metric value: "
          error: TRITONSERVER_METRIC_KIND_HISTOGRAM does not support Increment
        set:
          name: set
          args: [1]
          lead: "Failed to set metric value: "
          error: TRITONSERVER_METRIC_KIND_HISTOGRAM does not support Set
    steps:
      - infer: actor
        script:
          - *histogram
          - {call: histograms.Metric, kwargs: {buckets: [1.0]}, as: metric}
          - {call: "metric.${operation.name}", args: $operation.args, note: attempt}
          - reply: {}
      - noted: attempt
        expect:
          raised: TritonModelException
          message: {starts_with: $operation.lead, ends_with: $operation.error}
      - discard: server

  - id: met/refusals/boundaries
    title: Boundaries that fall or repeat are refused
    covers: [MET-07]
    since: histogram
    server: *alone
    timeout: 10
    steps:
      - infer: actor
        script:
          - *histogram
          - {call: histograms.Metric, kwargs: {buckets: [2.0, 1.0]}, note: attempts}
          - {call: histograms.Metric, kwargs: {buckets: [1.0, 1.0]}, note: attempts}
          - reply: {}
      - noted: attempts
        count: 2
        expect:
          each:
            raised: TritonModelException
            message:
              starts_with: "Error when creating Metric: "
              ends_with: "message: Bucket Boundaries must be strictly sorted"
      - discard: server

  - id: met/refusals/labels
    title: A label's value must be text, and its name one that Prometheus allows
    covers: [MET-09]
    server: *alone
    timeout: 10
    steps:
      - infer: actor
        script:
          - *gauge
          - {call: gauges.Metric, args: [{version: 1}], note: attempts}
          - {call: gauges.Metric, args: [{two words: a}], note: attempts}
          - {call: gauges.Metric, args: [{raw: {hex: "61"}}], note: bytes}
          - reply: {}
      - {noted: bytes, expect: {raised: TypeError, message: {contains: not JSON serializable}}}
      - noted: attempts
        count: 2
        expect:
          - raised: TritonModelException
            message:
              starts_with: "Error when creating Metric: "
              ends_with: attempt to access JSON non-string as string
          - raised: TritonModelException
            message: {starts_with: "Error when creating Metric: ", ends_with: Invalid label name}
      - discard: server

  - id: met/refusals/family
    title: A family's name must be one that Prometheus allows, and keeps its first kind
    covers: [MET-10]
    server: *alone
    timeout: 10
    steps:
      - infer: actor
        script:
          - *counter
          - call: pb_utils.MetricFamily
            args: [things, Level, ref: pb_utils.MetricFamily.GAUGE]
            note: attempts
          - call: pb_utils.MetricFamily
            args: [two-words, Level, ref: pb_utils.MetricFamily.GAUGE]
            note: attempts
          - reply: {}
      - noted: attempts
        count: 2
        expect:
          - raised: TritonModelException
            message:
              starts_with: "Error when creating MetricFamily: "
              ends_with: Family name already exists with different type
          - raised: TritonModelException
            message:
              starts_with: "Error when creating MetricFamily: "
              ends_with: Invalid metric name
      - discard: server

  - id: met/refusals/server-survives
    title: The server survives any number of refused calls
    covers: [MET-14]
    server: *alone
    timeout: 10
    steps:
      - infer: actor
        script:
          - *counter
          - {call: counters.Metric, args: [{}], as: metric}
          - {call: tools.count_refusals, args: [1000, ref: metric.increment, -1], note: refused}
          - {call: metric.value, note: value}
          - reply: {}
      - {noted: value, expect: 0.0}
      - {noted: refused, expect: 1000}
      - discard: server

  - id: met/refusals/in-auto-complete
    title: Creating a family in auto_complete_config does not hang the load
    covers: [MET-15]
    server: {load: [board]}
    timeout: 6
    models:
      hasty:
        from: actor
        hooks:
          auto_complete_config:
            - call: pb_utils.MetricFamily
              args: [early, Sum, ref: pb_utils.MetricFamily.COUNTER]
              note: attempt
    steps:
      - load: hasty
      - noted: attempt
        expect: {one_of: [{object: MetricFamily}, {has: {raised: TritonModelException}}]}
      - discard: server
