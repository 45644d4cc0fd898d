format: 1
known_failures:
  - case: ctrl/errors/load
    kind: [crashed, timeout, failed]
    intermittent: true
    reason: &corrupts >-
      A model-control call that fails often corrupts the caller's region. The server then aborts
      with boost's lock_exception.
  - {case: ctrl/errors/version, kind: [crashed, timeout, failed], intermittent: true, reason: *corrupts}
  - {case: ctrl/errors/survived, kind: [crashed, timeout, failed], intermittent: true, reason: *corrupts}
  - {case: ctrl/mode/not-explicit, kind: [crashed, timeout, failed], intermittent: true, reason: *corrupts}
  - {case: ctrl/mode/during-start-up, kind: [crashed, timeout, failed], intermittent: true, reason: *corrupts}
  - case: ctrl/load/in-auto-complete
    kind: timeout
    reason: Nothing answers a model-control call from the auto-complete stub, so the load hangs.
  - case: ctrl/load/several-files
    kind: [failed, crashed, timeout]
    reason: >-
      The files pass through one buffer, so model.py is garbage and the load fails, which can in
      turn abort the server.
  - case: conf/contents/defaults
    kind: failed
    reason: The config has no runtime field yet.
  - case: conf/contents/tensors
    kind: failed
    reason: Tensors have no is_non_linear_format_io field yet.
  - case: conf/contents/json
    kind: failed
    reason: >-
      The model's JSON lacks the newer fields, such as runtime, which the client's schema adds to
      the endpoint's config.
  - case: conf/auto-complete/failure
    kind: timeout
    reason: If auto_complete_config fails while another Python model is loaded, the load hangs.
  - case: parm/ensembles/passed-to-each-step
    where: {sequence: text}
    kind: failed
    reason: The backend refuses a correlation id that is a string.
  - case: conf/auto-complete/no-config-file
    kind: failed
    reason: &optional add_input does not take the optional key yet.
  - {case: conf/auto-complete/bad-tensors, kind: failed, reason: *optional}
  - case: conf/auto-complete/transaction-policy
    kind: failed
    reason: ModelConfig has no set_model_transaction_policy yet.
  - case: conf/contents/scheduler-defaults
    kind: failed
    reason: sequence_batching has no iterative_sequence field yet.
