kind: conformance

shared:
  ready: &ready {has: {status: 200}}
  not_ready: &not_ready {has: {status: 400}}

cases:
  - id: ready/wire/http-follows-loading
    title: Over HTTP a model is ready while it is loaded, and not if it failed to load
    covers: [READY-01]
    models:
      comer: {from: add_sub}
      failer: {from: actor, hooks: {initialize: [raise: no weights]}}
    steps:
      - {http: GET /v2/models/comer/ready, expect: *not_ready}
      - load: comer
      - {http: GET /v2/models/comer/ready, expect: *ready}
      - {http: GET /v2/models/comer/versions/2/ready, expect: *not_ready}
      - unload: comer
      - {http: GET /v2/models/comer/ready, expect: *not_ready}
      - {load: failer, expect: {error: {contains: no weights}}}
      - {http: GET /v2/models/failer/ready, expect: *not_ready}

  - id: ready/wire/http-follows-a-dead-stub
    title: Over HTTP too, a dead stub makes its model not ready without any inference
    covers: [READY-02]
    since: [dead-stub-not-ready, instance-readiness]
    server: {log_verbose: 1}
    models:
      victim: {from: add_sub}
    steps:
      - load: victim
      - {http: GET /v2/models/victim/ready, expect: *ready}
      - kill: victim_0
      - http: GET /v2/models/victim/ready
        expect: {status: 400, body: {error: Model version not ready}}
      - logged: "Model 'victim' version 1 is not ready: Stub process 'victim_0' is not healthy."
        count: 1
