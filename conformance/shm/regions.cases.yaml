kind: conformance

cases:
  - id: shm/regions/default-name-and-size
    title: Each instance has one region of 1 MiB, named with a UUID of its own
    covers: [SHM-01, SHM-04]
    since: region-uuid
    server:
      backend_config: {shm-region-prefix-name: null}
    models:
      first: {from: add_sub, config: "instance_group { count: 2 }"}
      second: {from: add_sub}
    steps:
      - load: [first, second]
      - regions: all
        expect:
          length: 3
          each:
            name: {matches: "^triton_python_backend_shm_region_[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$"}
            size: 1048576
      - {regions: first, expect: {length: 2}}
      - {regions: second, as: before}
      - unload: second
      - load: second
      - {regions: second, expect: {length: 1, differs_from: before}}

  - id: shm/regions/chosen-name-and-size
    title: The backend options set the prefix and the initial size exactly
    covers: [SHM-02, SHM-04]
    since: region-uuid
    server:
      load: [add_sub]
      backend_config: {shm-region-prefix-name: my-prefix., shm-default-byte-size: 2097153}
    steps:
      - regions: add_sub
        expect:
          - {name: {matches: "^my-prefix\\.[0-9a-f-]{36}$"}, size: 2097153}

  - id: shm/regions/empty-prefix
    title: The server does not start with an empty prefix
    covers: [SHM-02]
    steps:
      - start: {backend_config: {shm-region-prefix-name: ""}}
        expect:
          error: {contains: --backend-config option format is}

  - id: shm/regions/refused-options
    title: A small region or no growth fails the load
    covers: [SHM-04, SHM-05]
    matrix:
      option:
        below-1-mib:
          config: {shm-default-byte-size: 1048575}
          error: shm-default-byte-size can't be smaller than 4 MiBs
        zero-growth:
          config: {shm-growth-byte-size: 0}
          error: shm-growth-byte-size can't be smaller than or equal to zero.
        negative-growth:
          config: {shm-growth-byte-size: -1}
          error: shm-growth-byte-size can't be smaller than or equal to zero.
    server: {backend_config: $option.config}
    steps:
      - load: add_sub
        expect:
          error: {code: INVALID_ARG, contains: $option.error}

  - id: shm/regions/forbidden-prefix
    title: A prefix with a character that model names may not have fails the load
    covers: [SHM-03]
    since: launch-without-shell
    # Older backends hand the name to a shell, where these two are harmless.
    matrix: {character: {hash: "#", tilde: "~"}}
    server:
      backend_config: {shm-region-prefix-name: "bad${character}prefix"}
    steps:
      - load: add_sub
        expect:
          error: {contains: "Invalid shared memory region name: contains invalid characters"}
      # Triton keeps the region that it had already made, which none-after-refused-name is about.
      - discard: server

  - id: shm/regions/growth-steps
    title: A region grows by whole steps when an allocation does not fit, and never shrinks
    covers: [SHM-05]
    matrix:
      step:
        default: {config: {}, after_3_mib: 5242880, after_10_mib: 16777216}
        3-mib: {config: {shm-growth-byte-size: 3145728}, after_3_mib: 7340032, after_10_mib: 19922944}
    server: {load: [board], backend_config: $step.config}
    models:
      grower: {from: actor}
    steps:
      - load: grower
      - {infer: grower, inputs: {DATA: {ramp: 500000}}, script: [reply: {}]}
      - {regions: grower, expect: [has: {size: 1048576}]}
      - {infer: grower, inputs: {DATA: {ramp: 3145728}}, script: [reply: {}]}
      - {regions: grower, expect: [has: {size: $step.after_3_mib}]}
      # The room that the input left serves an output as well.
      - {infer: grower, script: [reply: {}]}
      - {infer: grower, script: [reply: {outputs: {DATA: {dtype: UINT8, ramp: 3145728}}}]}
      - {regions: grower, expect: [has: {size: $step.after_3_mib}]}
      - {infer: grower, inputs: {DATA: {ramp: 10485760}}, script: [reply: {}]}
      - {infer: grower, script: [reply: {}]}
      - {regions: grower, expect: [has: {size: $step.after_10_mib}]}

  - id: shm/regions/none-after-unload
    title: An unload removes the regions, also that of a stub that was killed
    covers: [SHM-12]
    server: {}
    models:
      leaver: {from: add_sub, config: "instance_group { count: 2 }"}
    steps:
      - load: leaver
      - {regions: all, expect: {length: 2}}
      - kill: leaver_0_0
      - unload: leaver
      - {regions: all, expect: [], eventually: true}

  - id: shm/regions/none-after-shutdown
    title: A graceful shutdown removes the regions, also that of a stub that was killed
    covers: [SHM-12]
    server: {}
    models:
      leaver: {from: add_sub, config: "instance_group { count: 2 }"}
    steps:
      - load: leaver
      - {regions: all, expect: {length: 2}}
      - kill: leaver_0_0
      - {stop: server, expect: {status: 0, regions: [], processes: 0}}

  - id: shm/regions/none-after-failed-load
    title: A load that fails leaves no region
    covers: [SHM-12]
    matrix:
      failure:
        in-auto-complete:
          hooks: {auto_complete_config: [raise: no config]}
          error: "ValueError: no config"
        in-initialize:
          hooks: {initialize: [raise: no weights]}
          error: "ValueError: no weights"
        stub-dies:
          hooks: {initialize: [python: import os; os._exit(3)]}
          error: Stub process 'failer_0' is not healthy.
    models:
      failer: {from: actor, hooks: $failure.hooks}
    steps:
      - {regions: all, as: before}
      - load: failer
        expect:
          error: {contains: $failure.error}
      - {regions: all, expect: {same_as: before}, eventually: true}

  - id: shm/regions/none-after-death-in-flight
    title: Shutdown is clean after a stub died with a request in flight
    covers: [SHM-14]
    server: {load: [board, actor], exit_timeout: 4}
    timeout: 20
    steps:
      - infer: actor
        script: [python: import os; os._exit(3)]
        expect:
          error: {code: INTERNAL, message: Stub process 'actor_0' is not healthy.}
      - {stop: server, expect: {status: 0, regions: [], processes: 0}}

  - id: shm/regions/none-after-refused-name
    title: A name that is refused at auto-complete leaves no region
    covers: [SHM-15]
    needs: [grpc-rules]
    since: launch-without-shell
    server: {}
    models:
      "bad#name": {from: add_sub}
    steps:
      - load: "bad#name"
        expect:
          error: {contains: Invalid stub name}
      - {regions: all, expect: [], eventually: true}
