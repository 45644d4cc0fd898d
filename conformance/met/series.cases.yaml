kind: conformance

# A server keeps a family's name, kind and description for good, so each case has its own names.
cases:
  - id: met/series/page
    title: A family shows once it has a metric, with one series for each set of labels, from 0
    covers: [MET-01, MET-02]
    matrix:
      kind:
        counter: {name: counter, constant: COUNTER}
        gauge: {name: gauge, constant: GAUGE}
    steps:
      - infer: actor
        script:
          - python: |
              self.family = pb_utils.MetricFamily(
                  name="page_${kind.name}", description="Things seen", kind=pb_utils.MetricFamily.$kind.constant
              )
          - reply: {}
      - {metrics: "page_${kind.name}", expect: []}
      - infer: actor
        script:
          - python: |
              self.family.Metric(labels={"zone": 'a "b"\n\\', "area": "north"})
              metric = self.family.Metric(labels={})
              note("value", metric.value())
          - reply: {}
      - {noted: value, expect: 0.0}
      - metrics: "page_${kind.name}"
        expect:
          any_order:
            - "# HELP page_${kind.name} Things seen"
            - "# TYPE page_${kind.name} ${kind.name}"
            - "page_${kind.name} 0"
            - 'page_${kind.name}{area="north",zone="a \"b\"\n\\"} 0'
      - &forget {infer: actor, script: [python: del self.family, reply: {}]}

  - id: met/series/labels-are-optional
    title: Metric() may leave out its labels, or give None
    covers: [MET-02]
    matrix: {given: {nothing: "", none: labels=None}}
    steps:
      - infer: actor
        script:
          - python: |
              self.family = pb_utils.MetricFamily("unlabelled", "", pb_utils.MetricFamily.GAUGE)
              self.family.Metric($given)
          - reply: {}
      - {metrics: unlabelled, expect: ["# TYPE unlabelled gauge", unlabelled 0]}
      - *forget

  - id: met/series/counter
    title: A counter's increment adds
    covers: [MET-03]
    steps:
      - infer: actor
        script:
          - python: |
              self.family = pb_utils.MetricFamily("added", "Sum", pb_utils.MetricFamily.COUNTER)
              metric = self.family.Metric({})
              for amount in (2, 0, 0.5):
                  metric.increment(amount)
              note("value", metric.value())
          - reply: {}
      - {noted: value, expect: 2.5}
      - {metrics: added, expect: {contains: [added 2.5]}}
      - *forget

  - id: met/series/gauge
    title: A gauge is set, and moves either way; the page shows 16 digits
    covers: [MET-04]
    steps:
      - infer: actor
        script:
          - python: |
              self.family = pb_utils.MetricFamily("moved", "Level", pb_utils.MetricFamily.GAUGE)
              metric = self.family.Metric({})
              metric.set(-4)
              note("values", metric.value())
              metric.increment(6)
              note("values", metric.value())
              metric.increment(-0.5)
              note("values", metric.value())
              metric.set(0.30000000000000004)
              note("values", metric.value())
          - reply: {}
      - {noted: values, count: 4, expect: [-4.0, 2.0, 1.5, 0.30000000000000004]}
      - {metrics: moved, expect: {contains: [moved 0.3]}}
      - *forget

  - id: met/series/histogram
    title: observe updates the count, the sum and cumulative buckets that include their boundary
    covers: [MET-01, MET-05]
    since: histogram
    steps:
      - infer: actor
        script:
          - python: |
              self.family = pb_utils.MetricFamily("spread", "Sizes", pb_utils.MetricFamily.HISTOGRAM)
              metric = self.family.Metric(labels={"of": "cats"}, buckets=[0.1, 1.0, 2.5])
              for size in (-1, 1, 1.5, 7):
                  metric.observe(size)
          - reply: {}
      - metrics: spread
        expect:
          - "# HELP spread Sizes"
          - "# TYPE spread histogram"
          - spread_count{of="cats"} 4
          - spread_sum{of="cats"} 8.5
          - spread_bucket{of="cats",le="0.1"} 1
          - spread_bucket{of="cats",le="1"} 2
          - spread_bucket{of="cats",le="2.5"} 3
          - spread_bucket{of="cats",le="+Inf"} 4
      - *forget

  - id: met/series/no-boundaries
    title: An empty list of buckets leaves only the last one
    covers: [MET-07]
    since: histogram
    steps:
      - infer: actor
        script:
          - python: |
              self.family = pb_utils.MetricFamily("lump", "Sizes", pb_utils.MetricFamily.HISTOGRAM)
              metric = self.family.Metric(buckets=[])
              metric.observe(3)
          - reply: {}
      - {metrics: lump_, expect: [lump_count 1, lump_sum 3, 'lump_bucket{le="+Inf"} 1']}
      - *forget

  - id: met/series/shared-between-models
    title: A family of the same name and kind is joined, and equal labels share one value
    covers: [MET-10, MET-11]
    matrix: {labels: {empty: {given: {}, shown: ""}, some: {given: {a: b}, shown: '{a="b"}'}}}
    steps:
      - infer: actor
        script:
          - python: |
              self.family = pb_utils.MetricFamily("joined", "First words", pb_utils.MetricFamily.COUNTER)
              metric = self.family.Metric($labels.given)
              metric.increment(1)
          - reply: {}
      - infer: caller
        script:
          - python: |
              self.family = pb_utils.MetricFamily("joined", "Second words", pb_utils.MetricFamily.COUNTER)
              one, two = self.family.Metric($labels.given), self.family.Metric($labels.given)
              one.increment(10)
              del one
              two.increment(100)
              note("value", two.value())
          - reply: {}
      - {noted: value, expect: 111.0}
      - metrics: joined
        expect: ["# HELP joined First words", "# TYPE joined counter", "joined${labels.shown} 111"]
      - *forget
      - {infer: caller, script: [python: del self.family, reply: {}]}

  - id: met/series/shared-by-two-family-objects
    title: A series that two family objects share outlives the first of them
    covers: [MET-16]
    server: {load: [board, actor]}
    steps:
      - infer: actor
        script:
          - python: |
              first = pb_utils.MetricFamily("twice", "Sum", pb_utils.MetricFamily.COUNTER)
              self.second = pb_utils.MetricFamily("twice", "Sum", pb_utils.MetricFamily.COUNTER)
              first.Metric({})
              metric = self.second.Metric({})
              metric.increment(2)
              del first
          - reply: {}
      - {metrics: twice, expect: {contains: [twice 2]}}
      - discard: server

  - id: met/series/belong-to-the-family
    title: A series outlives its metric objects, and goes with the family object
    covers: [MET-11]
    steps:
      - infer: actor
        script:
          - python: |
              self.family = pb_utils.MetricFamily("lasting", "Level", pb_utils.MetricFamily.GAUGE)
              metric = self.family.Metric({})
              metric.set(3)
              del metric
          - reply: {}
      - {metrics: lasting, expect: {contains: [lasting 3]}}
      - *forget
      - {metrics: lasting, expect: []}

  - id: met/series/outlive-the-model
    title: A family that is held to the end keeps its series, and a reloaded model counts on
    covers: [MET-01, MET-13]
    # The series that it leaves would be there for a second run.
    server: {load: [board]}
    models:
      counting:
        from: actor
        hooks:
          initialize:
            - python: |
                self.held = pb_utils.MetricFamily("loads_held", "Loads", pb_utils.MetricFamily.COUNTER)
                self.deleted = pb_utils.MetricFamily("loads_deleted", "Loads", pb_utils.MetricFamily.COUNTER)
                metric = self.held.Metric({})
                metric.increment(1)
                metric = self.deleted.Metric({})
                metric.increment(1)
          finalize: [python: del self.deleted]
    steps:
      - load: counting
      - {metrics: loads_, expect: {contains: [loads_held 1, loads_deleted 1]}}
      - unload: counting
      - metrics: loads_
        expect: ["# HELP loads_held Loads", "# TYPE loads_held counter", loads_held 1]
      - load: counting
      - {metrics: loads_, expect: {contains: [loads_held 2, loads_deleted 1]}}
      - discard: server

  - id: met/series/family-deleted
    title: A metric does not keep its family alive, and is useless without it
    covers: [MET-12]
    matrix:
      operation: {value: value(), increment: increment(1), set: set(1), observe: observe(1)}
    steps:
      - infer: actor
        script:
          - python: |
              family = pb_utils.MetricFamily("orphaned", "Level", pb_utils.MetricFamily.GAUGE)
              metric = family.Metric({})
              del family
              with note_exception("attempt"):
                  metric.$operation
          - reply: {}
      - noted: attempt
        expect:
          raised: TritonModelException
          message:
            contains: Invalid metric operation as the corresponding 'MetricFamily' has been deleted.
      - {metrics: orphaned, expect: []}

  - id: met/series/bad-buckets
    title: The stub refuses buckets that are not a list, or do not suit the kind
    covers: [MET-07, MET-08]
    since: metric-buckets
    matrix:
      given:
        missing-buckets:
          family: '"picky_histogram", "Sizes", pb_utils.MetricFamily.HISTOGRAM'
          metric: labels={}
          error: Failed to create metric. Missing required buckets.
        tuple-of-buckets:
          family: '"picky_histogram", "Sizes", pb_utils.MetricFamily.HISTOGRAM'
          metric: buckets=(1.0,)
          error: Failed to create metric. Buckets must be a list.
        buckets-for-a-counter:
          family: '"picky_counter", "Sum", pb_utils.MetricFamily.COUNTER'
          metric: buckets=[1.0]
          error: Failed to create metric. Unexpected buckets found.
        buckets-for-a-gauge:
          family: '"picky_gauge", "Level", pb_utils.MetricFamily.GAUGE'
          metric: buckets=[]
          error: Failed to create metric. Unexpected buckets found.
    steps:
      - infer: actor
        script:
          - python: |
              family = pb_utils.MetricFamily($given.family)
              with note_exception("attempt"):
                  family.Metric($given.metric)
              del family
          - reply: {}
      - {noted: attempt, expect: {raised: TritonModelException, message: $given.error}}

  - id: met/series/bad-labels
    title: The stub refuses labels that are not a dict
    covers: [MET-09]
    steps:
      - infer: actor
        script:
          - python: |
              family = pb_utils.MetricFamily("picky_gauge", "Level", pb_utils.MetricFamily.GAUGE)
              with note_exception("attempt"):
                  family.Metric(labels=["a"])
              del family
          - reply: {}
      - noted: attempt
        expect:
          raised: TritonModelException
          message: Failed to create metric. Labels must be a dictionary.
