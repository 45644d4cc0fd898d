# Cases as they were written before scripts could carry Python. Users have stored such files, so
# these must go on passing as they stand.
axes:
  model: [actor, actor_decoupled]

cases:
  - id: every-tool-exists
    matrix:
      tool: [
        add, after_pending_work, as_arrays, as_capsule, bases, call_in_task, cancel_own_task,
        capsule_name, child_can_use_device, clear, consume, count_refusals, current_device,
        device_address, device_view, download, elements, environment, equal, every, exec_in_forks,
        exit, exit_at_once, fate, first_elements, fortran_order, free_memory, has, hold_interpreter,
        holds, input_arrays, iter, len, masked, multiply, new_event, numpy_from_dlpack, numpy_type,
        on_daemon_thread, on_main_thread, others_run_during_send, overwrite, parse_json, pid,
        places, present, producer, references, resident_shared_memory, response_of, running_loop,
        running_threads, same, same_object, set_item, set_key, shares_memory, sleep, str, strided,
        subtract, sum_streamed, throw, to_bytes, to_json, torch, trace_id, type, type_code_and_bits,
        upload, write_through_dlpack]
    steps:
      - {infer: actor, script: [value: {ref: "tools.${tool}"}, reply: {}]}

  - id: tens/arrays/not-contiguous
    title: Any layout arrives in row-major order
    covers: [TENS-07]
    matrix:
      layout:
        transposed: {action: {value: {ref: array.T}, as: view}, seen: [[1, 3, 5], [2, 4, 6]]}
        sliced:
          action: {call: tools.every, args: [ref: array, 2], as: view}
          seen: [[1, 2], [5, 6]]
        reversed:
          action: {call: tools.every, args: [ref: array, -1], as: view}
          seen: [[5, 6], [3, 4], [1, 2]]
        fortran:
          action: {call: tools.fortran_order, args: [ref: array], as: view}
          seen: [[1, 2], [3, 4], [5, 6]]
    steps:
      - infer: actor
        script:
          - {value: {dtype: INT32, data: [[1, 2], [3, 4], [5, 6]]}, as: array}
          - $layout.action
          - reply: {outputs: {OUT: {ref: view}}}
        expect: {outputs: {OUT: $layout.seen}}

  - id: tens/dlpack-export/no-copy
    title: Both ways of exporting show the array's own memory
    covers: [TENS-15]
    matrix:
      dtype: [bool, uint8, uint16, uint32, uint64, int8, int16, int32, int64, float16, float32, float64]
    steps:
      - infer: actor
        script:
          - {value: {dtype: $dtype, data: [[1, 0, 1]]}, as: array}
          - {call: pb_utils.Tensor, args: [OUT, ref: array], as: tensor}
          - {call: tensor.to_dlpack, as: capsule}
          - {call: tools.capsule_name, args: [ref: capsule], note: name}
          - {call: tools.consume, args: [ref: capsule], as: first, note: exported}
          - {call: tools.numpy_from_dlpack, args: [ref: tensor], as: second, note: exported}
          - {call: tools.shares_memory, args: [ref: array, ref: first], note: shared}
          - {call: tools.shares_memory, args: [ref: array, ref: second], note: shared}
          - reply: {}
      - {noted: name, expect: dltensor}
      - {noted: exported, count: 2, expect: {each: {has: {dtype: $dtype, shape: [1, 3]}}}}
      - {noted: shared, count: 2, expect: [true, true]}

  - id: tens/dlpack-export/write-after-a-send
    title: Once sent, a tensor exports its copy in shared memory, and writes show in later sends
    covers: [TENS-06, TENS-15]
    steps:
      - stream: actor_decoupled
        script:
          - {value: {dtype: INT32, data: [1]}, as: array}
          - {call: pb_utils.Tensor, args: [OUT, ref: array], as: tensor}
          - {call: tools.write_through_dlpack, args: [ref: tensor, 2]}
          - send: {outputs: {OUT: {ref: tensor}}}
          - {call: tools.write_through_dlpack, args: [ref: tensor, 3]}
          - send: {outputs: {OUT: {ref: tensor}}}
          - {call: tools.write_through_dlpack, args: [ref: tensor, 4]}
          - reply: {outputs: {OUT: {ref: tensor}, EXTRA: {ref: array}}}
        expect:
          - outputs: {OUT: [2]}
          - outputs: {OUT: [3]}
          - outputs: {OUT: [4], EXTRA: [2]}

  - id: tens/dlpack-export/one-reference
    title: A capsule, and then its consumer, holds one reference to the tensor
    covers: [TENS-16]
    steps:
      - infer: actor
        script:
          - {call: pb_utils.Tensor, args: [OUT, {dtype: INT32, data: [1]}], as: tensor}
          - {call: tools.references, args: [ref: tensor], as: before}
          - {call: tensor.to_dlpack, as: capsule}
          - &count {call: tools.references, args: [ref: tensor], as: now}
          - &note {call: tools.subtract, args: [ref: now, ref: before], note: more}
          - drop: capsule
          - *count
          - *note
          - {call: tools.numpy_from_dlpack, args: [ref: tensor], as: consumer}
          - *count
          - *note
          - drop: consumer
          - *count
          - *note
          - reply: {}
      - {noted: more, count: 4, expect: [1, 0, 1, 0]}

  - id: bls/concurrency/forked-processes
    title: Processes that the model forks make calls at once, and the model goes on making its own
    covers: [BLS-22]
    devices: [cpu]
    # On Triton, what a child holds when it exits stays in the region, so the caller is a copy.
    models: {forking: {from: actor}}
    steps:
      - load: forking
      - infer: forking
        inputs: {DATA: {ramp: 300000}}
        script:
          # Each callee answers only once the other has begun.
          - request:
              model: actor
              inputs: {DATA: {ref: inputs.DATA}}
              script:
                - signal: one began
                - wait: two began
                - reply: {outputs: {OUT: [1], DATA: {ref: inputs.DATA}}}
            as: one
          - request:
              model: actor_batched
              rows: 2
              script: [signal: two began, wait: one began, reply: {outputs: {OUT: [[2], [2]]}}]
            as: two
          - {call: tools.exec_in_forks, args: [ref: one, ref: two], note: children}
          - {call: one.exec, as: response}
          - reply: {response: {ref: response}}
        expect: {outputs: {DATA: {ramp: 300000}}}
      - noted: children
        expect:
          - outputs: {OUT: [1], DATA: {elements: 300000}}
          - outputs: {OUT: [[2], [2]]}

  - id: bls/request/long-id
    title: An id that is longer than any queue between the processes arrives whole
    covers: [BLS-06]
    devices: [cpu]
    timeout: 10
    models: {own_caller: {from: actor}, own_callee: {from: actor}}
    steps:
      - load: [own_caller, own_callee]
      - infer: own_caller
        script:
          - {call: tools.multiply, args: [abc, 100000], as: id}
          - repeat: 3
            do:
              - bls:
                  model: own_callee
                  options: {request_id: {ref: id}}
                  script:
                    - {call: request.request_id, as: id}
                    - {call: id.count, args: [abc], note: parts}
                    - reply: {}
          - reply: {}
      - {noted: parts, count: 3, expect: [100000, 100000, 100000]}

  - id: bls/iterator/replay
    title: A loop goes on from where reading stopped, and starts again once it has reached the end
    covers: [BLS-19]
    steps:
      - infer: caller
        script:
          - {bls: {model: count, decoupled: true, inputs: {N: [2]}}, as: responses}
          - {next: responses, note: first}
          - {drain: responses, note: rest}
          - {next: responses, note: past the end}
          - {drain: responses, note: replay}
          - {call: tools.iter, args: [ref: responses], as: again}
          - {call: tools.same, args: [ref: again, ref: responses], note: is itself}
          - {next: responses, note: first}
          - {drain: responses, note: rest}
          - reply: {}
      - {noted: first, count: 2, expect: {each: {outputs: {OUT: [0]}}}}
      - {noted: rest, count: 2, expect: {each: [outputs: {OUT: [1]}, outputs: {}]}}
      - noted: past the end
        expect: {raised: StopIteration, message: Iteration is done for the responses.}
      - {noted: replay, expect: [outputs: {OUT: [0]}, outputs: {OUT: [1]}, outputs: {}]}
      - {noted: is itself, expect: true}

  - id: async/loop/tasks-outlive-their-request
    title: A task goes on after its request has completed, while no other is being served
    covers: [ASYNC-06]
    matrix: [model]
    steps:
      - stream: $model
        style: async
        script:
          - {call: tools.new_event, as: event}
          - call: tools.call_in_task
            args: [ref: event, ref: pb_utils.Logger.log_info, the task has run]
          - background: [wait: request is over, call: event.set]
          - reply: {}
        expect: [{}]
      - {logged: the task has run, count: 0}
      - signal: request is over
      - logged: the task has run

  - id: life/methods/execute-gets-separate-requests
    title: A batch arrives on the main thread as separate request objects
    covers: [LIFE-13]
    steps:
      - infer: actor
        company: batch
        script:
          - {value: {ref: batch_size}, note: batch size}
          - {call: tools.type, args: [ref: request], note: type}
          - {call: inputs.SCRIPT.shape, note: shape}
          - {call: tools.on_main_thread, note: main thread}
          - reply: {}
      - {noted: batch size, expect: 2}
      - {noted: type, expect: {class: InferenceRequest}}
      - {noted: shape, expect: [1, 1]}
      - {noted: main thread, expect: true}

  - id: life/methods/execute-raises
    title: An exception fails the request with its type, text and frames, and the instance goes on
    covers: [LIFE-14, LIFE-15]
    matrix:
      exception:
        ordinary: {action: {raise: no luck}, text: "ValueError: no luck"}
        exit: {action: {call: tools.exit, args: [3], uncaught: true}, text: "SystemExit: 3"}
        triton:
          action: {call: tools.throw, args: [ref: pb_utils.TritonModelException, no luck], uncaught: true}
          text: "TritonModelException: no luck"
    steps:
      - {process: actor_0, see: pid, as: before}
      - infer: actor
        script: [$exception.action]
        expect:
          error:
            code: INTERNAL
            message:
              starts_with: "Failed to process the request(s) for model 'actor_0', message: ${exception.text}\n\nAt:\n"
              matches: "At:\n(  /.*\\.py\\(\\d+\\): \\w+\n)+$$"
      - logged:
          starts_with: E
          contains: "Failed to process the request(s) for model 'actor_0', message: ${exception.text}"
      - {infer: actor, script: [{call: tools.pid, note: pid}, reply: {}]}
      - {noted: pid, expect: {same_as: before}}

  - id: gpu/bls/writes-stay-private
    title: What a callee writes into its input, or a caller into an output, the other never sees
    covers: [GPU-08]
    needs: [gpu]
    steps:
      - infer: caller
        script:
          - {value: {on_device: {dtype: UINT8, data: [1, 2]}}, as: given}
          - bls:
              model: actor
              inputs: {DATA: {ref: given}}
              outputs: [OUT]
              script:
                - {call: tools.device_view, args: [ref: inputs.DATA], as: view}
                - {call: tools.overwrite, args: [ref: view, {dtype: UINT8, data: [8, 9]}]}
                - {call: tools.elements, args: [ref: inputs.DATA], note: written}
                - {value: {on_device: [3, 4]}, keep: made}
                - reply: {outputs: {OUT: {ref: made}}}
            as: answer
          - {call: tools.download, args: [ref: given], note: given}
          - {call: pb_utils.get_output_tensor_by_name, args: [ref: answer, OUT], as: tensor}
          - {call: tools.device_view, args: [ref: tensor], as: view}
          - {call: tools.overwrite, args: [ref: view, {dtype: INT32, data: [8, 9]}]}
          - reply: {}
      - {noted: written, expect: {has: {data: [8, 9]}}}
      - {noted: given, expect: {has: {data: [1, 2]}}}
      - infer: actor
        script: [reply: {outputs: {OUT: {ref: made}}}, drop: made]
        expect: {outputs: {OUT: [3, 4]}}
