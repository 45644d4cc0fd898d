# Each case repeats one path of `pbconform.paths`. docs/leaks.md explains the measure.
kind: conformance
repository: ../../fixtures/paths
shared:
  server: &server
    load: [echo, fan_out, items, ready, refuser, timer, waiter]
    exact_heap: true
    # Triton holds the latest message of the counter in `timer`, whose size it rounds anew each time.
    shm_slack: 256
  # A leak makes a case run all its stages, which takes six times as long as a pass.
  timeout: &timeout 300
cases:
  - id: cost/memory/plain
    title: Memory does not grow with requests that a model answers
    covers: [COST-01]
    server: *server
    timeout: *timeout
    steps: [growth: plain]

  - id: cost/memory/send
    title: Memory does not grow with responses that a decoupled model sends
    covers: [COST-01]
    server: *server
    timeout: *timeout
    steps: [growth: send]

  - id: cost/memory/bls
    title: Memory does not grow with BLS calls
    covers: [COST-02]
    server: *server
    timeout: *timeout
    steps: [growth: bls]

  - id: cost/memory/bls-stream
    title: Memory does not grow with BLS streams
    covers: [COST-02]
    server: *server
    timeout: *timeout
    steps: [growth: bls-stream]

  - id: cost/memory/async
    title: Memory does not grow with awaited BLS calls
    covers: [COST-02]
    server: *server
    timeout: *timeout
    steps: [growth: async]

  - id: cost/memory/cancel
    title: Memory does not grow with cancelled BLS streams
    covers: [COST-03]
    since: bls-cancel
    server: *server
    timeout: *timeout
    steps: [growth: cancel]

  - id: cost/memory/is-cancelled
    title: Memory does not grow with calls of is_cancelled()
    covers: [COST-03]
    server: *server
    timeout: *timeout
    steps: [growth: is-cancelled]

  - id: cost/memory/error
    title: Memory does not grow with BLS calls that get an error
    covers: [COST-04]
    server: *server
    timeout: *timeout
    steps: [growth: error]

  - id: cost/memory/metric
    title: Memory does not grow with increments of a counter
    covers: [COST-05]
    server: *server
    timeout: *timeout
    steps: [growth: metric]

  - id: cost/memory/log
    title: Memory does not grow with log records
    covers: [COST-05]
    server: *server
    timeout: *timeout
    steps: [growth: log]

  - id: cost/memory/readiness
    title: Memory does not grow with readiness checks
    covers: [COST-05]
    since: [is-ready, instance-readiness]
    server: *server
    timeout: *timeout
    steps: [growth: readiness]

  - id: cost/memory/load
    title: Memory does not grow with unloads and loads
    covers: [COST-06]
    server: *server
    timeout: *timeout
    # Triton takes seconds for each, so there are few. Its gRPC front alone moves by 3 KB at a time.
    steps: [{growth: load, calls: 1, at_most: 4096}]
