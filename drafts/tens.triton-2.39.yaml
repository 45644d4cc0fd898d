format: 1
known_failures:
  - case: req/reshape/output-does-not-fit
    kind: failed
    reason: The declared dims are sent with data of another size.
  - case: resp/outputs/one-name-twice
    kind: failed
    reason: The gRPC front end joins the two shapes, and the data does not fit them.
  - case: tens/dlpack-import/from-numpy
    kind: failed
    reason: NumPy's capsule destructor rejects the name "used_dlpack" and overflows the stub's stack.
  - case: tens/dlpack-import/repeated-rows
    kind: failed
    reason: The outermost stride is ignored, so memory behind the tensor is sent.
  - case: req/fields/correlation-id
    where: {sequence: text}
    kind: failed
    reason: The backend fails a request whose sequence id is text.
  - case: req/fields/inputs-and-trace
    kind: failed
    reason: A trace has no get_context().
  - case: req/validation/missing-input
    kind: failed
    reason: The error does not list the inputs.
  - case: req/validation/count-with-optional-inputs
    kind: failed
    reason: The error does not list the inputs.
  - case: req/validation/never-reaches-execute
    where: {fault: size}
    kind: failed
    reason: The size of raw data is not checked.
  - case: req/validation/byte-size
    kind: failed
    reason: The size of raw data is not checked.
  - case: req/validation/batch-dimension
    where: {fault: zero}
    kind: failed
    reason: The backend takes the second dimension for the batch size.
  - case: req/validation/malformed-bytes
    kind: failed
    reason: The server does not check BYTES data, so the stub fails to decode it, with INTERNAL.
  - case: resp/outputs/unwanted-are-removed
    where: {model: actor_decoupled}
    kind: failed
    reason: A sender does not remove outputs, so an undeclared one fails the response.
  - case: resp/returned/wrong-value
    kind: failed
    reason: The prefix says "for model instance".
  - case: resp/returned/none
    kind: failed
    reason: Only a decoupled model has a response sender.
  - case: tens/dlpack-export/bf16
    kind: failed
    reason: BF16 is not supported.
  - case: tens/dlpack-import/bf16
    kind: failed
    reason: BF16 is not supported.
  - case: tens/torch/import
    where: {type: bfloat16}
    kind: failed
    reason: BF16 is not supported.
  - case: req/fields/timeout
    where: {timeout: [long, exceeded]}
    kind: failed
    reason: The timeout does not reach the model.
