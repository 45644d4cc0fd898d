kind: conformance

cases:
  - id: proc/options/refused
    title: A stub timeout or a thread pool below 1 fails the load
    covers: [PROC-11]
    matrix:
      option:
        stub-timeout:
          config: {stub-timeout-seconds: 0}
          error: stub-timeout-seconds can't be smaller than or equal to zero.
        thread-pool:
          config: {thread-pool-size: 0}
          error: thread-pool-size can't be less than 1.
    server: {backend_config: $option.config}
    steps:
      - {load: add_sub, expect: {error: {code: INVALID_ARG, contains: $option.error}}}

  - id: proc/options/thread-pool
    title: A send waits while BLS calls take up every thread of the pool
    covers: [PROC-11]
    server:
      load: [board, caller_decoupled, actor, caller]
      backend_config: {thread-pool-size: 2}
    steps:
      - stream: caller_decoupled
        as: crowded
        script:
          - together:
              - - bls: {model: actor, script: [signal: first is running, wait: end first, reply: {}]}
              - - wait: first is running
                - send: {outputs: {OUT: [1]}}
                - bls: {model: caller, script: [signal: second is running, wait: end second, reply: {}]}
              - - wait: second is running
                - signal: sending
                - send: {outputs: {OUT: [2]}}
          - send: {final: true}
      - wait: sending
      - {receive: crowded, expect: [outputs: {OUT: [1]}], then: silence}
      - signal: end first
      - {receive: crowded, expect: [outputs: {OUT: [2]}], then: more}
      - signal: end second
      - {receive: crowded, expect: []}
