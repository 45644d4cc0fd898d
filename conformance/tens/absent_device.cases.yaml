# A model can reach a GPU that its backend cannot, as PyTorch does inside a build for the CPU. These
# capsules name GPU 99, so the backend cannot copy from it whatever it was built for.
kind: conformance

cases:
  - id: tens/absent-device/producer
    title: A producer on a GPU that the backend cannot use is refused
    covers: [TENS-24]
    steps:
      - infer: actor
        script:
          - python: |
              from scripted.capsules import Producer

              with note_exception("imported"):
                  pb_utils.Tensor.from_dlpack("OUT", Producer(np.array([1]), device=2, number=99))
          - reply: {}
      - {noted: imported, expect: {raised: TritonModelException, message: {matches: GPU|CUDA}}}

  - id: tens/absent-device/not-read-on-the-host
    title: A capsule from such a GPU never becomes an array in host memory
    covers: [TENS-24]
    steps:
      - infer: actor
        script:
          - python: |
              from scripted.capsules import Producer

              capsule = Producer(np.array([1]), device=2, number=99).__dlpack__()
              with note_exception("read"):
                  pb_utils.Tensor.from_dlpack("OUT", capsule).as_numpy()
          - reply: {}
      - {noted: read, expect: {raised: TritonModelException, message: {matches: GPU|CUDA}}}

  - id: tens/absent-device/output
    title: An output that cannot be copied from its GPU fails the request
    covers: [TENS-25]
    matrix: {model: [actor, actor_decoupled]}
    timeout: 8
    server: {load: [board, $model]}
    steps:
      - stream: $model
        script:
          - python: |
              from scripted.capsules import Producer

              capsule = Producer(np.array([1, 2], np.int32), device=2, number=99).__dlpack__()
              tensor = pb_utils.Tensor.from_dlpack("OUT", capsule)
            uncaught: true
          - {reply: {outputs: {OUT: {ref: tensor}}}, uncaught: true}
        expect: [error: {message: {matches: GPU|CUDA}}]
      - discard: server

  - id: tens/absent-device/preferred
    title: A BLS call that prefers such a GPU fails, or gives the right values in host memory
    covers: [TENS-24]
    server: &pair {load: [board, actor, caller]}
    steps:
      - infer: caller
        script:
          - python: memory = pb_utils.PreferredMemory(pb_utils.TRITONSERVER_MEMORY_GPU, 99)
          - bls:
              model: actor
              options: {preferred_memory: {ref: memory}}
              script: [reply: {outputs: {OUT: [1, 2]}}]
            note: answer
          - reply: {}
      - {noted: answer, expect: {one_of: [outputs: {OUT: [1, 2]}, contains: error]}}

  - id: tens/absent-device/bls-input
    title: A BLS input that cannot be copied from its GPU fails the call
    covers: [TENS-25]
    timeout: 8
    server: *pair
    steps:
      - infer: caller
        script:
          - python: |
              from scripted.capsules import Producer

              capsule = Producer(np.array([1], np.uint8), device=2, number=99).__dlpack__()
              tensor = pb_utils.Tensor.from_dlpack("DATA", capsule)
              call = pb_utils.InferenceRequest(model_name="actor", inputs=[tensor], requested_output_names=[])
              if error := call.exec().error():
                  raise pb_utils.TritonModelException(error.message())
            uncaught: true
          - reply: {}
        expect: {error: {message: {matches: GPU|CUDA}}}
      - discard: server
