kind: conformance

cases:
  - id: resp/statistics/failures
    title: A failed batch counts as failed, and a returned error as a success
    covers: [RESP-14]
    since: failure-reason
    models:
      fails_batches:
        from: actor
        config: "max_batch_size: 2 dynamic_batching {max_queue_delay_microseconds: 60000000}"
    steps:
      - load: fails_batches
      - {infer: fails_batches, rows: 2, script: [reply: {error: {message: refused}}], expect: {error: {}}}
      - statistics: fails_batches
        eventually: true
        expect:
          has:
            execution_count: 1
            inference_stats: {has: {success: {has: {count: 1}}, fail: {count: 0, ns: 0}}}
      - {infer: fails_batches, rows: 2, script: [return: 5], expect: {error: {}}}
      - copies: 2
        parallel: [[{infer: fails_batches, rows: 1, script: [raise: broken], expect: {error: {}}}]]
      - statistics: fails_batches
        eventually: true
        expect:
          has:
            inference_count: 2
            execution_count: 3
            inference_stats: {has: {success: {has: {count: 1}}, fail: {count: 3, ns: {at_least: 1}}}}
      - metrics: nv_inference_request_failure{model="fails_batches"
        eventually: true
        expect:
          any_order:
            - nv_inference_request_failure{model="fails_batches",reason="BACKEND",version="1"} 3
            - nv_inference_request_failure{model="fails_batches",reason="CANCELED",version="1"} 0
            - nv_inference_request_failure{model="fails_batches",reason="OTHER",version="1"} 0
            - nv_inference_request_failure{model="fails_batches",reason="REJECTED",version="1"} 0
