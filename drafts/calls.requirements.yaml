- id: BLS-04
  says: >-
    correlation_id may be a non-negative int or a str and is returned by correlation_id() with its
    type. Any other type raises TritonModelException with "Correlation ID must be integer or
    string", and a negative int raises RuntimeError.
- id: BLS-10
  says: >-
    A call to an unknown model or version returns an error containing "Error when running
    inference: Failed for execute the inference request. Model '<model>' is not ready."
- id: BLS-11
  says: >-
    A call to a model that has been unloaded returns the same error as one to an unknown model.
- id: BLS-25
  says: >-
    Passing trace=request.trace() makes the BLS request a child of the caller's trace, and
    get_context() returns the propagated context as a str when there is one, and None otherwise.
  needs: [tracing]
  set_aside: The reference does not trace requests.
- id: BLS-26
  says: >-
    A final error after other responses, and an error that is the first of several responses, both
    reach the iterator. Earlier versions hang the caller.
  since: "2.57"
  level: should
- id: BLS-27
  says: >-
    An instance can make thousands of decoupled BLS calls back to back. Triton's stub sometimes dies
    of it, and from 2.53 sometimes deadlocks.
  level: should
- id: BLS-28
  says: >-
    The responses of an iterator that was dropped before its end are freed. Triton keeps them in the
    caller's region until the model is unloaded.
  level: should
- id: BLS-29
  says: >-
    is_cancelled() on a request that the model built itself returns False or raises. Triton's server
    crashes.
  level: should
- id: MET-09
  says: >-
    Labels that are not a dict raise TritonModelException with "Failed to create metric. Labels must
    be a dictionary." A label value that is not a str raises it with "Error when creating Metric: ",
    or TypeError if JSON cannot hold the value, and a name that Prometheus does not allow raises it
    with "Invalid label name".
  needs: [metrics]
- id: MET-10
  says: >-
    Creating a family again with the same name and kind, from any instance or model, joins the
    existing one, and the first description is the one shown. Another kind raises
    TritonModelException with "Error when creating MetricFamily: " and "Family name already exists
    with different type", and a name that Prometheus does not allow raises it with "Invalid metric
    name".
  needs: [metrics]
- id: MET-11
  says: >-
    Metrics with the same family and labels, empty labels included, share one value. Deleting metric
    objects leaves the series in place; it goes with the family object that created it.
  needs: [metrics]
- id: MET-13
  says: >-
    Unloading a model leaves the series of the families that it still holds, and after a reload it
    counts on from their values. A family that is deleted in finalize takes its series with it.
  needs: [metrics]
- id: MET-14
  says: >-
    The server survives a metric call that it refuses. On Triton each one can abort the server.
  needs: [metrics]
  level: should
- id: MET-15
  says: >-
    Creating a MetricFamily in auto_complete_config succeeds or raises. On Triton the load hangs.
  level: should
- id: MET-16
  says: >-
    A series that two family objects share stays until both are deleted. Triton frees it with the
    first, and the other's metric then points at freed memory.
  needs: [metrics]
  level: should
- id: LOG-07
  says: >-
    A record is one line: its text is cut at the first NUL and written as a JSON string.
  needs: [server-log]
  since: "2.46"
