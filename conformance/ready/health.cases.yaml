kind: conformance

cases:
  - id: ready/health/follows-loading
    title: A model without is_ready is ready exactly while it is loaded
    covers: [READY-01]
    models:
      comer: {from: add_sub}
    steps:
      - {ready: comer, expect: false}
      - load: comer
      - {ready: comer, expect: true}
      - {ready: comer, version: 1, expect: true}
      - {ready: comer, version: 2, expect: false}
      - unload: comer
      - {ready: comer, expect: false}

  - id: ready/health/failed-load
    title: A model that failed to load is not ready
    covers: [READY-01]
    models:
      failer:
        from: actor
        hooks: {initialize: [raise: no weights]}
    steps:
      - load: failer
        expect:
          error: {contains: "ValueError: no weights"}
      - {ready: failer, expect: false}

  - id: ready/health/dead-stub
    title: A dead stub makes its model not ready without any inference, and each check logs why
    covers: [READY-02]
    since: [dead-stub-not-ready, instance-readiness]
    matrix: {signal: [SIGKILL, SIGSEGV]}
    server: {log_verbose: 1}
    models:
      victim:
        from: add_sub
        config: "instance_group { count: 2 }"
    steps:
      - load: victim
      - {ready: victim, expect: true}
      - {kill: victim_0_1, with: $signal}
      - {ready: victim, expect: false}
      - {ready: victim, expect: false}
      - logged: "Model 'victim' version 1 is not ready: Stub process 'victim_0_1' is not healthy."
        count: 2

  - id: ready/health/server-follows-a-dead-stub
    title: Under strict readiness the server is not ready while a stub is dead
    covers: [READY-03]
    since: [dead-stub-not-ready, server-follows-models]
    server: {strict_readiness: true}
    models:
      victim: {from: add_sub}
    steps:
      - load: victim
      - server_ready: true
      - kill: victim_0
      - server_ready: false

  - id: ready/health/server-follows-is-ready
    title: The server's readiness follows a model's is_ready only under strict readiness
    covers: [READY-03]
    since: [is-ready, server-follows-models]
    matrix:
      readiness:
        strict: {strict: true, server_ready: false}
        lax: {strict: false, server_ready: true}
    server: {strict_readiness: $readiness.strict, load: [board]}
    models:
      moody:
        from: actor
        hooks: {is_ready: [{wait: answer, as: answer}, return: {ref: answer}]}
    steps:
      - load: moody
      - {signal: answer, value: true}
      - server_ready: true
      - {signal: answer, value: false}
      - server_ready: $readiness.server_ready
      - {ready: moody, expect: false}
