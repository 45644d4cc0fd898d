kind: conformance

cases:
  - id: tens/torch/export
    title: PyTorch takes an input or its capsule, and writes to it in place
    covers: [TENS-15]
    needs: [torch]
    timeout: 120
    matrix:
      source: {inputs.DATA: 'inputs["DATA"]', capsule: capsule}
    steps:
      - infer: actor
        inputs: {DATA: [1, 2]}
        script:
          - python: |
              import torch

              capsule = inputs["DATA"].to_dlpack()
              theirs = torch.from_dlpack($source)
              theirs.mul_(10)
          - reply: {outputs: {DATA: {ref: inputs.DATA}}}
        expect: {outputs: {DATA: [10, 20]}}

  - id: tens/torch/import
    title: A PyTorch tensor becomes an output, and can be exported again
    covers: [TENS-14, TENS-17]
    needs: [torch]
    timeout: 120
    matrix:
      type:
        bool: {torch: bool, dtype: BOOL, data: [[true, false]]}
        int64: {torch: int64, dtype: INT64, data: [[1, -2]]}
        float16: {torch: float16, dtype: FP16, data: [[1.5, -2.0]]}
        bfloat16: {torch: bfloat16, dtype: BF16, data: [[1.5, -2.0]]}
    steps:
      - infer: actor
        script:
          - python: |
              import torch

              theirs = torch.tensor($type.data, dtype=torch.$type.torch)
              tensor = pb_utils.Tensor.from_dlpack("OUT", theirs)
              del theirs
              back = torch.from_dlpack(tensor)
              note("back", str(back.dtype))
              note("back", back.tolist())
          - reply: {outputs: {OUT: {ref: tensor}}}
        expect: {outputs: {OUT: {dtype: $type.dtype, data: $type.data}}}
      - {noted: back, count: 2, expect: ["torch.${type.torch}", $type.data]}

  - id: tens/torch/transposed
    title: A transposed PyTorch tensor is refused
    covers: [TENS-19]
    needs: [torch]
    timeout: 120
    steps:
      - infer: actor
        script:
          - python: |
              import torch

              theirs = torch.tensor([[1, 2], [3, 4]]).t()
              with note_exception("imported"):
                  pb_utils.Tensor.from_dlpack("OUT", theirs)
          - reply: {}
      - noted: imported
        expect:
          raised: TritonModelException
          message: {starts_with: DLPack tensor is not contiguous.}
