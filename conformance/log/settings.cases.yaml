kind: conformance

cases:
  - id: log/settings/apply-at-once
    title: A level that is switched through the logging endpoint applies to a loaded model at once
    covers: [LOG-05]
    server: {load: [board, actor]}
    matrix:
      level:
        info: {method: log_info, key: log_info, hide: false, show: true, usual: true, other: log_error}
        warning: {method: log_warn, key: log_warning, hide: false, show: true, usual: true, other: log_error}
        error: {method: log_error, key: log_error, hide: false, show: true, usual: true, other: log_warn}
        verbose: {method: log_verbose, key: log_verbose_level, hide: 0, show: 1, usual: 0, other: log_error}
    steps:
      - http: POST /v2/logging
        body: {$level.key: $level.hide}
        expect: {status: 200, body: {has: {$level.key: $level.hide}}}
      - infer: actor
        script:
          - {call: "pb_utils.Logger.${level.method}", args: [while hidden]}
          - {call: "pb_utils.Logger.${level.other}", args: [at another level]}
          - reply: {}
      # Records reach the server in order, but may come after the response.
      - logged: {matches: '\] "?at another level'}
      - http: POST /v2/logging
        body: {$level.key: $level.show}
        expect: {status: 200, body: {has: {$level.key: $level.show}}}
      - infer: actor
        script:
          - {call: "pb_utils.Logger.${level.method}", args: [while shown]}
          - reply: {}
      - logged: {matches: '\] "?while shown'}
      - {logged: {matches: '\] "?while hidden'}, count: 0}
      - {http: POST /v2/logging, body: {$level.key: $level.usual}, expect: {has: {status: 200}}}
