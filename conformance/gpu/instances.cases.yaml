kind: conformance

shared:
  report: &report
    initialize:
      - python: note("placed", [args["model_instance_kind"], args["model_instance_device_id"]])

cases:
  - id: gpu/instances/count
    title: A KIND_GPU group has count instances on its GPU, whose inputs are still on the host
    covers: [GPU-01]
    needs: [gpu]
    models:
      m: {from: actor, config: "instance_group { kind: KIND_GPU count: 2 gpus: 0 }", hooks: *report}
    steps:
      - load: m
      - {noted: placed, count: 2, expect: [[GPU, "0"], [GPU, "0"]]}
      - stubs: m
        expect: {any_order: [has: {instance: m_0_0}, has: {instance: m_0_1}]}
      - infer: m
        inputs: {DATA: [1, 2]}
        script:
          - python: |
              note("inputs", {t.name(): "host" if t.is_cpu() else "device" for t in inputs.values()})
          - reply: {}
      - {noted: inputs, expect: {DATA: host, SCRIPT: host}}

  - id: gpu/instances/unstated
    title: A group that states no kind or no GPUs runs on all of them
    covers: [GPU-01]
    needs: [gpu]
    matrix:
      group:
        none: ""
        auto: "instance_group { count: 1 }"
        gpu: "instance_group { kind: KIND_GPU }"
    models:
      m: {from: actor, config: $group, hooks: *report}
    steps:
      - load: m
      - {noted: placed, expect: {contains: GPU}}
      - config: m
        expect: {has: {instance_group: [has: {kind: KIND_GPU, count: 1, gpus: {contains: 0}}]}}

  - id: gpu/instances/other-kinds
    title: KIND_CPU and KIND_MODEL groups stay off the GPUs
    covers: [GPU-01]
    needs: [gpu]
    matrix:
      group:
        cpu: {config: "kind: KIND_CPU", kind: CPU}
        model: {config: "kind: KIND_MODEL", kind: MODEL}
    models:
      m: {from: actor, config: "instance_group { ${group.config} }", hooks: *report}
    steps:
      - load: m
      - {noted: placed, count: 1, expect: [[$group.kind, "0"]]}

  - id: gpu/instances/absent-gpu
    title: A group that lists a GPU which is not there fails to load
    covers: [GPU-01]
    needs: [gpu]
    server: {}
    matrix:
      group:
        gpu: {kind: KIND_GPU, text: specifies invalid or unsupported gpu id 99. GPUs with at least}
        auto: {kind: KIND_AUTO, text: has kind KIND_CPU but specifies one or more GPUs}
    models:
      m: {from: add_sub, config: "instance_group { kind: ${group.kind} gpus: 99 }"}
    steps:
      - {load: m, expect: {error: {contains: $group.text}}}

  - id: gpu/instances/each-gpu
    title: Each listed GPU gets count instances
    covers: [GPU-01]
    needs: [gpu, two-gpus]
    models:
      m: {from: actor, config: "instance_group { kind: KIND_GPU gpus: [0, 1] }", hooks: *report}
    steps:
      - load: m
      - {noted: placed, count: 2, expect: {any_order: [[GPU, "0"], [GPU, "1"]]}}

  - id: gpu/instances/work-is-not-moved
    title: An instance on the second GPU still has the first as its current device
    covers: [GPU-01]
    needs: [gpu, two-gpus, cuda]
    models:
      m: {from: actor, config: "instance_group { kind: KIND_GPU gpus: 1 }"}
    steps:
      - load: m
      - infer: m
        script:
          - python: |
              import cupy

              note("current", cupy.cuda.Device().id)
          - reply: {}
      - {noted: current, expect: 0}

  - id: gpu/instances/cuda-untouched
    title: CUDA is not initialised before the model runs, so a child that it forks can use the GPU
    covers: [GPU-13]
    needs: [gpu, cuda]
    models:
      m:
        from: actor
        config: "instance_group { kind: KIND_GPU gpus: 0 }"
        hooks:
          initialize:
            - python: |
                from scripted.forks import in_children

                def use_the_gpu():
                    import cupy

                    return cupy.asarray(np.ones(1)).get().tolist() == [1]

                # This forks once for each function, and lists what each returned or raised.
                note("child", in_children(use_the_gpu)[0])
    steps:
      - load: m
      - {noted: child, expect: true}
