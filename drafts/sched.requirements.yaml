- id: SCHED-03
  says: >-
    A batch leaves as soon as its requests add up to any preferred_batch_size, and otherwise when its
    oldest request has waited max_queue_delay_microseconds.
- id: SCHED-06
  says: >-
    Under a queue policy with timeout_action REJECT, a request that waits too long fails with
    UNAVAILABLE and "Request timeout expired". The request's own timeout counts only with
    allow_timeout_override, and only if it is shorter than a default_timeout_microseconds that is
    set. A request beyond max_queue_size fails with UNAVAILABLE and "Exceeds maximum queue size".
- id: SCHED-28
  says: >-
    Under a queue policy with timeout_action DELAY, a request that waits too long still runs, after
    those of its priority level that are within their timeout.
- id: SCHED-29
  says: >-
    A load fails, with the cause in the log, if a priority level is out of range, preserve_ordering
    meets several levels or a DELAY timeout, a control input lacks a name or exactly one pair of
    values, a name or kind of control is repeated, or a sequence strategy's numbers are out of range.
  needs: [model-control, server-log]
- id: SCHED-30
  says: >-
    When the timeout of a request in the backlog runs out, every request of its sequence fails with
    UNAVAILABLE and "timeout of the corresponding sequence has been expired".
- id: SCHED-31
  says: >-
    Under the direct strategy with a queue delay, a batch waits until minimum_slot_utilization of the
    slots have a request. One whose shape differs from the first waits for a later batch, and a
    placeholder takes its position.
- id: SCHED-32
  says: >-
    Time in execute counts as idle time. A pass that outlasts max_sequence_idle_microseconds cannot
    be rescheduled: the log has "Failed to release request: " with "must specify the START flag", and
    the client gets no response.
  needs: [server-log]
- id: CANC-11
  says: >-
    A cancelled request still reaches execute, with is_cancelled() True, if the model has no batcher.
    So does one in a batch that is already formed: without priorities, timeouts or a queue limit, the
    dynamic batcher forms up to two batches per instance while they are all busy.
- id: CANC-01
  says: >-
    request.is_cancelled() is False until the client cancels the call and becomes True shortly
    afterwards, while execute is still running. Once True it stays True.
- id: CANC-02
  says: >-
    response_sender.is_cancelled() reports the same state as its request, also from another thread
    after execute has returned, as long as the final flag has not been sent.
- id: CANC-03
  says: >-
    Cancellation is cooperative: model code is not interrupted and may run to the end. The client
    sees CANCELLED whatever the model answers, and the instance serves later requests normally.
- id: CANC-05
  says: >-
    Cancelling one request leaves the other requests of its batch, and other clients, unaffected.
- id: CANC-06
  says: >-
    A request cancelled while it waits in the dynamic batcher's queue ends as CANCELLED and never
    reaches execute.
- id: CANC-07
  says: >-
    Cancelling a queued or backlogged request of a sequence, under the direct or the oldest
    strategy, also cancels that sequence's other waiting requests and frees its slot. A sequence
    that takes the slot afterwards starts clean.
- id: CANC-09
  says: >-
    Each request dropped by a scheduler because of cancellation raises nv_inference_request_failure
    with reason "CANCELED" (one L).
  needs: [metrics]
- id: CANC-10
  says: >-
    Cancelling a request does not cancel BLS requests that the model made on its behalf; the model
    has to pass the cancellation on itself.
- id: CANC-04
  says: >-
    The client of a cancelled stream sees a single CANCELLED status. Sending further responses or the
    final flag for its request does not raise, and the final flag is still needed to release it.
- id: CANC-12
  says: >-
    Cancelling a gRPC stream that carries several requests cancels every unfinished one, with one
    CANCELLED status for them all.
  needs: [grpc]
- id: SCHED-33
  says: >-
    Each pass of a rescheduled request counts as a successful request. The end of an iterative
    sequence may also count as one failure, with the reason CANCELED. Each of a model's metric_tags
    is a label of its metrics, with an underscore before the key.
  needs: [metrics]
- id: SCHED-34
  says: >-
    A request that a queue policy rejects for its timeout is answered even while every instance is
    busy. It counts as failed, and raises nv_inference_request_failure with reason "REJECTED".
  needs: [metrics]
