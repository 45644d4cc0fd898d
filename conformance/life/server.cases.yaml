kind: conformance
repository: ../../fixtures/models
devices: [cpu]

cases:
  - id: life/server/failure-at-start
    title: A model that fails at start-up ends the server, unless exit-on-error is off
    covers: [LIFE-11]
    server: {load: [unimportable, bare], at_start: true, exit_on_error: false}
    steps:
      - {infer: bare, expect: {outputs: {OUT: [1]}}}
      - {index: unimportable, expect: [has: {state: UNAVAILABLE}]}
      - server_ready: false
      - start: {load: [unimportable], at_start: true, own_process: true}
        expect:
          error:
            contains: [exited with status 1, "error: creating server", "ValueError: this model never loads"]

  - id: life/server/surroundings
    title: A model has the server's variables, directory and output streams, and survives an invalid locale
    covers: [LIFE-18]
    server:
      load: [witness]
      environment: {LC_ALL: no_SUCH.locale, GREETING: hello}
    steps:
      - infer: witness
        inputs: {ASK: [variable GREETING, write stdout to-stdout, write stderr to-stderr]}
        expect: {outputs: {ANSWER: [hello, None, None]}}
      - logged: to-stdout
      - logged: to-stderr
      - {process: server, see: directory, as: directory}
      - {process: witness_0, see: directory, expect: {same_as: directory}}
      - infer: witness
        inputs: {ASK: [locale]}
        expect: {outputs: {ANSWER: [C]}}

  - id: life/server/default-encoding
    title: The default encoding follows the locale, so a name need not be ASCII
    covers: [LIFE-30]
    needs: [grpc-rules]
    since: locale-encoding
    server:
      environment: {LC_ALL: C.UTF-8}
    models:
      modèle: {from: witness}
    steps:
      - load: modèle
      - infer: modèle
        inputs: {ASK: [locale, encoding]}
        expect: {outputs: {ANSWER: [C.UTF-8, utf-8]}}
