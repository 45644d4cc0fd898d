format: 1
known_failures:
  - case: req/reshape/output-does-not-fit
    kind: failed
    reason: The declared dims are sent with data of another size.
  - case: resp/outputs/one-name-twice
    kind: failed
    reason: The gRPC front end joins the two shapes, and the data does not fit them.
  - case: tens/dlpack-import/from-numpy
    kind: timeout
    reason: >-
      NumPy's capsule destructor rejects the name "used_dlpack" and overflows the stub's stack, and
      the request gets no answer.
  - case: tens/dlpack-import/repeated-rows
    kind: failed
    reason: The outermost stride is ignored, so memory behind the tensor is sent.
