kind: conformance

shared:
  - &clean {status: 0, regions: [], processes: 0}
  # A server first says what it waits for: its clients' calls, or else its models' requests.
  - &shutting_down
    logged: {matches: 'Found \d+ (HTTP|gRPC) service connections|Waiting for in-flight requests'}

cases:
  - id: proc/shutdown/on-a-signal
    title: A signal to the server or its group finalizes and reaps each stub, and kills a stopped one
    covers: [PROC-02, PROC-03, PROC-09, LIFE-16]
    matrix:
      signal:
        sigterm-to-server: {name: SIGTERM, group: false}
        sigint-to-group: {name: SIGINT, group: true}
    server: {own_process: true}
    models:
      trio: {from: witness, config: "instance_group { count: 3 }"}
    steps:
      - load: trio
      - {stubs: trio, as: all, expect: {length: 3}}
      - {kill: trio_0_2, with: SIGSTOP}
      - {kill: server, with: $signal.name, group: $signal.group}
      - {exited: server, expect: *clean}
      - {remains: all, expect: []}
      - {logged: finalized 'trio_0_0', count: 1}
      - {logged: finalized 'trio_0_1', count: 1}
      - {logged: finalized 'trio_0_2', count: 0}

  - id: proc/shutdown/quiet-stubs
    title: A stub ends without an interpreter error
    covers: [PROC-15]
    server: {own_process: true, load: [add_sub]}
    steps:
      - {stop: server, expect: *clean}
      - {logged: Fatal Python error, count: 0}

  - id: proc/shutdown/server-killed
    title: The stubs of a killed server exit without finalize, idle or busy
    covers: [PROC-04]
    server: {own_process: true}
    models:
      idle: {from: witness}
      busy: {from: gated}
    steps:
      - load: [idle, busy]
      - {infer: busy, as: open}
      - logged: waiting at the gate
      - kill: server
      - {exited: server, expect: {has: {status: -9, processes: 0}}}
      - logged: Non-graceful termination detected.
      - {logged: finalized, count: 0}

  - id: proc/shutdown/no-region-after-a-kill
    title: The stub of a killed server removes its region
    covers: [PROC-16]
    server: {own_process: true, load: [add_sub]}
    steps:
      - {regions: all, expect: {length: 1}}
      - kill: server
      - {exited: server, expect: {status: -9, regions: [], processes: 0}}

  - id: proc/shutdown/waits-for-requests
    title: A running request or an open stream is finished before its model is finalized
    covers: [PROC-10]
    matrix:
      model:
        running: {verb: infer, config: ""}
        decoupled: {verb: stream, config: "model_transaction_policy { decoupled: true }"}
    server: {own_process: true, exit_timeout: 20}
    models:
      gated: {from: gated, config: $model.config}
    steps:
      - load: gated
      - {$model.verb: gated, as: open}
      - logged: waiting at the gate
      - {kill: server, with: SIGTERM}
      - *shutting_down
      - {receive: open, expect: [], then: silence}
      - {logged: finalized, count: 0}
      - {kill: gated_0, with: SIGUSR1}
      - {receive: open, expect: [outputs: {OUT: [1]}]}
      - {exited: server, expect: *clean}
      - {logged: finalized behind the gate, count: 1}

  - id: proc/shutdown/closes-grpc-first
    title: Models serve until the gRPC calls have ended, but an open stream takes no new request
    covers: [PROC-18]
    since: grpc-closes-first
    server: {own_process: true, exit_timeout: 20, load: [board, caller, actor]}
    models:
      gated: {from: gated}
    steps:
      - load: gated
      - open: line
      - write: caller
        to: line
        script:
          - bls: {model: gated}
          - {bls: {model: actor, script: [reply: {outputs: {OUT: [2]}}]}, as: late}
          - reply: {response: {ref: late}}
      - logged: waiting at the gate
      - {kill: server, with: SIGTERM}
      - *shutting_down
      - {kill: gated_0, with: SIGUSR1}
      - {receive: line, expect: [outputs: {OUT: [2]}], then: more}
      - {write: actor, to: line}
      - receive: line
        expect:
          - error: {message: GRPC server is shutting down and has stopped accepting new requests.}
        then: more
      - {logged: finalized, count: 0}
      - close: line
      - {exited: server, expect: *clean}

  - id: proc/shutdown/exit-timeout
    title: The server gives up on a request after the exit timeout
    covers: [PROC-10]
    server: {own_process: true, exit_timeout: 1}
    models:
      gated: {from: gated}
    steps:
      - load: gated
      - {infer: gated, as: open}
      - logged: waiting at the gate
      - {stop: server, expect: {has: {status: 1}}, takes: {at_least: 1}}
      - logged: Exit timeout expired. Exiting immediately.
      - {logged: finalized, count: 0}
