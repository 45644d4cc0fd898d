kind: conformance

# A server keeps a family's name, kind and description for good, so each case has its own names.
shared:
  - &counter {ref: pb_utils.MetricFamily.COUNTER}
  - &gauge {ref: pb_utils.MetricFamily.GAUGE}
  - &histogram {ref: pb_utils.MetricFamily.HISTOGRAM}

cases:
  - id: met/series/page
    title: A family shows once it has a metric, with one series for each set of labels, from 0
    covers: [MET-01, MET-02]
    matrix:
      kind:
        counter: {name: counter, value: *counter}
        gauge: {name: gauge, value: *gauge}
    steps:
      - infer: actor
        script:
          - call: pb_utils.MetricFamily
            kwargs: {name: "page_${kind.name}", description: Things seen, kind: $kind.value}
            keep: family
          - reply: {}
      - {metrics: "page_${kind.name}", expect: []}
      - infer: actor
        script:
          - {call: family.Metric, kwargs: {labels: {zone: "a \"b\"\n\\", area: north}}}
          - {call: family.Metric, kwargs: {labels: {}}, as: metric}
          - {call: metric.value, note: value}
          - reply: {}
      - {noted: value, expect: 0.0}
      - metrics: "page_${kind.name}"
        expect:
          any_order:
            - "# HELP page_${kind.name} Things seen"
            - "# TYPE page_${kind.name} ${kind.name}"
            - "page_${kind.name} 0"
            - 'page_${kind.name}{area="north",zone="a \"b\"\n\\"} 0'
      - &forget {infer: actor, script: [drop: family, reply: {}]}

  - id: met/series/labels-are-optional
    title: Metric() may leave out its labels, or give None
    covers: [MET-02]
    matrix: {given: {nothing: {}, none: {labels: null}}}
    steps:
      - infer: actor
        script:
          - {call: pb_utils.MetricFamily, args: [unlabelled, "", *gauge], keep: family}
          - {call: family.Metric, kwargs: $given}
          - reply: {}
      - {metrics: unlabelled, expect: ["# TYPE unlabelled gauge", unlabelled 0]}
      - *forget

  - id: met/series/counter
    title: A counter's increment adds
    covers: [MET-03]
    steps:
      - infer: actor
        script:
          - {call: pb_utils.MetricFamily, args: [added, Sum, *counter], keep: family}
          - {call: family.Metric, args: [{}], as: metric}
          - {call: metric.increment, args: [2]}
          - {call: metric.increment, args: [0]}
          - {call: metric.increment, args: [0.5]}
          - {call: metric.value, note: value}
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
          - {call: pb_utils.MetricFamily, args: [moved, Level, *gauge], keep: family}
          - {call: family.Metric, args: [{}], as: metric}
          - {call: metric.set, args: [-4]}
          - {call: metric.value, note: values}
          - {call: metric.increment, args: [6]}
          - {call: metric.value, note: values}
          - {call: metric.increment, args: [-0.5]}
          - {call: metric.value, note: values}
          - {call: metric.set, args: [0.30000000000000004]}
          - {call: metric.value, note: values}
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
          - {call: pb_utils.MetricFamily, args: [spread, Sizes, *histogram], keep: family}
          - {call: family.Metric, kwargs: {labels: {of: cats}, buckets: [0.1, 1.0, 2.5]}, as: metric}
          - {call: metric.observe, args: [-1]}
          - {call: metric.observe, args: [1]}
          - {call: metric.observe, args: [1.5]}
          - {call: metric.observe, args: [7]}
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
          - {call: pb_utils.MetricFamily, args: [lump, Sizes, *histogram], keep: family}
          - {call: family.Metric, kwargs: {buckets: []}, as: metric}
          - {call: metric.observe, args: [3]}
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
          - {call: pb_utils.MetricFamily, args: [joined, First words, *counter], keep: family}
          - {call: family.Metric, args: [$labels.given], as: metric}
          - {call: metric.increment, args: [1]}
          - reply: {}
      - infer: caller
        script:
          - {call: pb_utils.MetricFamily, args: [joined, Second words, *counter], keep: family}
          - {call: family.Metric, args: [$labels.given], as: one}
          - {call: family.Metric, args: [$labels.given], as: two}
          - {call: one.increment, args: [10]}
          - drop: one
          - {call: two.increment, args: [100]}
          - {call: two.value, note: value}
          - reply: {}
      - {noted: value, expect: 111.0}
      - metrics: joined
        expect: ["# HELP joined First words", "# TYPE joined counter", "joined${labels.shown} 111"]
      - *forget
      - {infer: caller, script: [drop: family, reply: {}]}

  - id: met/series/shared-by-two-family-objects
    title: A series that two family objects share outlives the first of them
    covers: [MET-16]
    server: {load: [board, actor]}
    steps:
      - infer: actor
        script:
          - {call: pb_utils.MetricFamily, args: [twice, Sum, *counter], as: first}
          - {call: pb_utils.MetricFamily, args: [twice, Sum, *counter], keep: second}
          - {call: first.Metric, args: [{}]}
          - {call: second.Metric, args: [{}], as: metric}
          - {call: metric.increment, args: [2]}
          - drop: first
          - reply: {}
      - {metrics: twice, expect: {contains: [twice 2]}}
      - discard: server

  - id: met/series/belong-to-the-family
    title: A series outlives its metric objects, and goes with the family object
    covers: [MET-11]
    steps:
      - infer: actor
        script:
          - {call: pb_utils.MetricFamily, args: [lasting, Level, *gauge], keep: family}
          - {call: family.Metric, args: [{}], as: metric}
          - {call: metric.set, args: [3]}
          - drop: metric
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
            - {call: pb_utils.MetricFamily, args: [loads_held, Loads, *counter], keep: held}
            - {call: pb_utils.MetricFamily, args: [loads_deleted, Loads, *counter], keep: deleted}
            - {call: held.Metric, args: [{}], as: metric}
            - {call: metric.increment, args: [1]}
            - {call: deleted.Metric, args: [{}], as: metric}
            - {call: metric.increment, args: [1]}
          finalize: [drop: deleted]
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
      operation:
        value: {name: value, args: []}
        increment: {name: increment, args: [1]}
        set: {name: set, args: [1]}
        observe: {name: observe, args: [1]}
    steps:
      - infer: actor
        script:
          - {call: pb_utils.MetricFamily, args: [orphaned, Level, *gauge], as: family}
          - {call: family.Metric, args: [{}], as: metric}
          - drop: family
          - {call: "metric.${operation.name}", args: $operation.args, note: attempt}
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
          family: [picky_histogram, Sizes, *histogram]
          kwargs: {labels: {}}
          error: Failed to create metric. Missing required buckets.
        tuple-of-buckets:
          family: [picky_histogram, Sizes, *histogram]
          kwargs: {buckets: {tuple: [1.0]}}
          error: Failed to create metric. Buckets must be a list.
        buckets-for-a-counter:
          family: [picky_counter, Sum, *counter]
          kwargs: {buckets: [1.0]}
          error: Failed to create metric. Unexpected buckets found.
        buckets-for-a-gauge:
          family: [picky_gauge, Level, *gauge]
          kwargs: {buckets: []}
          error: Failed to create metric. Unexpected buckets found.
    steps:
      - infer: actor
        script:
          - {call: pb_utils.MetricFamily, args: $given.family, as: family}
          - {call: family.Metric, kwargs: $given.kwargs, note: attempt}
          - drop: family
          - reply: {}
      - {noted: attempt, expect: {raised: TritonModelException, message: $given.error}}

  - id: met/series/bad-labels
    title: The stub refuses labels that are not a dict
    covers: [MET-09]
    steps:
      - infer: actor
        script:
          - {call: pb_utils.MetricFamily, args: [picky_gauge, Level, *gauge], as: family}
          - {call: family.Metric, kwargs: {labels: [a]}, note: attempt}
          - drop: family
          - reply: {}
      - noted: attempt
        expect:
          raised: TritonModelException
          message: Failed to create metric. Labels must be a dictionary.
