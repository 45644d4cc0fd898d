kind: conformance

cases:
  - id: met/load-time/gauge
    title: A gauge holds the seconds that a model took to load, and zero for an ensemble
    covers: [MET-17]
    since: load-time-metric
    models: {chain: {from: actor_chain}}
    steps:
      - load: chain
      - metrics: TYPE nv_model_load_duration_secs
        expect: ["# TYPE nv_model_load_duration_secs gauge"]
      - metrics: nv_model_load_duration_secs{model="actor"
        # More than nothing, and less than 100 s.
        expect: [matches: ',version="1"\} \d\d?\.\d+$']
      - metrics: nv_model_load_duration_secs{model="chain"
        expect: ['nv_model_load_duration_secs{model="chain",version="1"} 0']
