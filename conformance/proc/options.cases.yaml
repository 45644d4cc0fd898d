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

  - id: proc/options/not-a-number
    title: A numeric option without a digit at its start fails the load
    covers: [PROC-19]
    matrix:
      option:
        default-size: {shm-default-byte-size: large}
        growth: {shm-growth-byte-size: large}
        queue-size: {shm_message_queue_size: large}
        stub-timeout: {stub-timeout-seconds: long}
        thread-pool: {thread-pool-size: many}
    server: {backend_config: $option}
    steps:
      - {load: add_sub, expect: {error: {code: INVALID_ARG, contains: stol}}}

  - id: proc/options/short-queues
    title: Queues of two messages lose none of the calls that threads make at once
    covers: [PROC-19]
    server: {load: [board, caller, add_sub], backend_config: {shm_message_queue_size: 2}}
    steps:
      - infer: caller
        script:
          - python: |
              from concurrent.futures import ThreadPoolExecutor

              def doubled(number):
                  values = np.full(4, number, np.float32)
                  addends = [pb_utils.Tensor(name, values) for name in ("INPUT0", "INPUT1")]
                  call = pb_utils.InferenceRequest(
                      model_name="add_sub", inputs=addends, requested_output_names=["OUTPUT0"]
                  )
                  (total,) = call.exec().output_tensors()
                  return int(total.as_numpy()[0])

              with ThreadPoolExecutor(8) as threads:
                  sums = list(threads.map(doubled, range(100)))
              note("wrong sums", [number for number in range(100) if sums[number] != 2 * number])
          - reply: {}
      - {noted: wrong sums, expect: []}
