kind: conformance
devices: [cpu, gpu]

cases:
  - id: canc/ensembles/only-later-steps
    title: The running step is not told of a cancellation, and the next starts out cancelled
    covers: [CANC-08]
    models: {chain: {from: actor_chain}}
    steps:
      - load: chain
      - infer: chain
        as: doomed
        script:
          - signal: running
          - wait: go
          - {call: request.is_cancelled, note: "{instance} cancelled"}
          - reply: {outputs: {DATA: {dtype: UINT8, data: [1]}, OUT: [1]}}
      - wait: running
      - cancel: doomed
      - {receive: doomed, expect: {error: {code: CANCELLED}}}
      # Nothing shows when the server has taken note, but it does so in order: once it has
      # passed on a later cancellation, it has seen this one.
      - infer: caller
        as: witness
        script:
          - signal: witness running
          - {call: request.is_cancelled, until: true}
          - signal: witnessed
          - reply: {}
      - wait: witness running
      - cancel: witness
      - wait: witnessed
      - signal: go
      - {noted: actor_0 cancelled, expect: false}
      - {noted: caller_0 cancelled, expect: true}
