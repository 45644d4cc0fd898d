format: 1
known_failures:
  - case: sched/controls/sequence-id
    where: {type: STRING}
    kind: failed
    reason: &no_text_ids The backend refuses a sequence id that is a string.
  - case: sched/sequences/one-instance-in-order
    where: {id: text}
    kind: failed
    reason: *no_text_ids
  - case: sched/queue/timeout-while-busy
    kind: failed
    reason: &not_counted >-
      A request that a scheduler drops is not counted, and nv_inference_request_failure has no reason.
  - case: canc/waiting/counted
    kind: failed
    reason: *not_counted
  - case: canc/waiting/sequence
    kind: failed
    reason: The id of a cancelled sequence still leads to its slot, so it can go on without a START.
  - case: sched/warm-up/error
    kind: crashed
    intermittent: true
    reason: &failed_warm_up The server sometimes segfaults as it gives up a load whose warm-up failed.
  - case: sched/warm-up/wrong-sample
    where: {sample: too-many-rows}
    kind: crashed
    intermittent: true
    reason: *failed_warm_up
  - case: resp/statistics/failures
    kind: failed
    reason: A returned error counts as a failure.
