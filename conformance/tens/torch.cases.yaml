kind: conformance

shared:
  import: &import {call: pb_utils.Tensor.from_dlpack, args: [OUT, ref: theirs], as: tensor}
  reply: &reply {reply: {outputs: {OUT: {ref: tensor}}}}

cases:
  - id: tens/torch/export
    title: PyTorch takes an input or its capsule, and writes to it in place
    covers: [TENS-15]
    needs: [torch]
    timeout: 120
    matrix:
      source: [inputs.DATA, capsule]
    steps:
      - infer: actor
        inputs: {DATA: [1, 2]}
        script:
          - {call: inputs.DATA.to_dlpack, as: capsule}
          - {call: tools.torch, args: [from_dlpack, ref: $source], as: theirs}
          - {call: theirs.mul_, args: [10]}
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
          - call: tools.torch
            args: [tensor, $type.data]
            kwargs: {kind: $type.torch}
            as: theirs
          - *import
          - drop: theirs
          - {call: tools.torch, args: [from_dlpack, ref: tensor], as: back}
          - {call: tools.str, args: [ref: back.dtype], note: back}
          - {call: back.tolist, note: back}
          - *reply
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
          - {call: tools.torch, args: [tensor, [[1, 2], [3, 4]]], as: theirs}
          - {call: theirs.t, as: theirs}
          - {<<: *import, note: imported}
          - reply: {}
      - noted: imported
        expect:
          raised: TritonModelException
          message: {starts_with: DLPack tensor is not contiguous.}
