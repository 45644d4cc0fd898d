kind: conformance

# Each call that the server refuses can abort Triton (MET-14), so every case has a server of its own
# and makes few such calls. One step tests all of a case's refusals, since a case ends at its first
# failing step, and a refusal that Triton has garbled must not hide the wording of the next.
shared:
  - &alone {load: [board, actor]}
  - &counter
    python: self.counters = pb_utils.MetricFamily("things", "Sum", pb_utils.MetricFamily.COUNTER)
  - &gauge
    python: self.gauges = pb_utils.MetricFamily("level", "Level", pb_utils.MetricFamily.GAUGE)
  - &histogram
    python: self.histograms = pb_utils.MetricFamily("sizes", "Sizes", pb_utils.MetricFamily.HISTOGRAM)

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
          - python: |
              metric = self.counters.Metric({})
              metric.increment(2)
              with note_exception("attempts"):
                  metric.increment(-1)
              with note_exception("attempts"):
                  metric.set(1)
              note("value", metric.value())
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
          - python: |
              counter, gauge = self.counters.Metric({}), self.gauges.Metric({})
              with note_exception("attempts"):
                  counter.observe(1)
              with note_exception("attempts"):
                  gauge.observe(1)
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
          call: value()
          lead: "Failed to get metric value: "
          error: TRITONSERVER_METRIC_KIND_HISTOGRAM does not support Value
        increment:
          call: increment(1)
          lead: "Failed to increment metric value: "
          error: TRITONSERVER_METRIC_KIND_HISTOGRAM does not support Increment
        set:
          call: set(1)
          lead: "Failed to set metric value: "
          error: TRITONSERVER_METRIC_KIND_HISTOGRAM does not support Set
    steps:
      - infer: actor
        script:
          - *histogram
          - python: |
              metric = self.histograms.Metric(buckets=[1.0])
              with note_exception("attempt"):
                  metric.$operation.call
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
          - python: |
              for buckets in ([2.0, 1.0], [1.0, 1.0]):
                  with note_exception("attempts"):
                      self.histograms.Metric(buckets=buckets)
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
          - python: |
              with note_exception("attempts"):
                  self.gauges.Metric({"version": 1})
              with note_exception("attempts"):
                  self.gauges.Metric({"two words": "a"})
              with note_exception("bytes"):
                  self.gauges.Metric({"raw": b"a"})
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
          - python: |
              for name in ("things", "two-words"):
                  with note_exception("attempts"):
                      pb_utils.MetricFamily(name, "Level", pb_utils.MetricFamily.GAUGE)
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
          - python: |
              metric = self.counters.Metric({})
              refused = 0
              for _ in range(1000):
                  try:
                      metric.increment(-1)
                  except pb_utils.TritonModelException:
                      refused += 1
                  except UnicodeDecodeError as garbled:
                      note("refused", garbled)
                      break
              else:
                  note("refused", refused)
              note("value", metric.value())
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
            - python: |
                try:
                    note("attempt", pb_utils.MetricFamily("early", "Sum", pb_utils.MetricFamily.COUNTER))
                except BaseException as error:
                    note("attempt", error)
    steps:
      - load: hasty
      - noted: attempt
        expect: {one_of: [{object: MetricFamily}, {has: {raised: TritonModelException}}]}
      - discard: server
