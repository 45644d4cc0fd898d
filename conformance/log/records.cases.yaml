kind: conformance

# Releases before 2.46 put no quotes round a record's text, so patterns allow for both.
cases:
  - id: log/records/every-stage
    title: Each method writes one marked record, in every stage and thread, with its file and line
    covers: [LOG-01, LOG-03, LOG-04]
    server: {load: [], log_verbose: 1}
    models: {talker: {from: talker}}
    steps:
      - load: talker
      - {infer: talker, inputs: {IN: [1]}}
      - unload: talker
      - logged:
          - {starts_with: I, contains: ["model.py:12]", info in initialize]}
          - {starts_with: W, contains: ["model.py:13]", warning in initialize]}
          - {starts_with: E, contains: ["model.py:14]", error in initialize]}
          - {starts_with: I, contains: ["model.py:15]", verbose in initialize]}
          - {starts_with: I, contains: info in execute}
          - {starts_with: W, contains: warning in execute}
          - {starts_with: E, contains: error in execute}
          - {starts_with: I, contains: verbose in execute}
          - {starts_with: I, contains: info in a thread}
          - {starts_with: W, contains: warning in a thread}
          - {starts_with: E, contains: error in a thread}
          - {starts_with: I, contains: verbose in a thread}
          - {starts_with: I, contains: info in finalize}
          - {starts_with: W, contains: warning in finalize}
          - {starts_with: E, contains: error in finalize}
          - {starts_with: I, contains: verbose in finalize}
          - last word 1 of 200
          - last word 100 of 200
          - last word 200 of 200
      - {logged: {matches: '^[IWE]\d{4} [\d:.]{15} \d+ model\.py:1[2-5]\] "?\w+ in execute'}, count: 4}
      - {logged: last word, count: 200}

  - id: log/records/before-initialize
    title: Early records go to standard error as they are, verbose ones too; later ones obey the level
    covers: [LOG-04, LOG-06]
    models: {talker: {from: talker}}
    steps:
      - load: talker
      - {infer: talker, inputs: {IN: [1]}}
      # Two spaces and no quotes: the stub wrote these lines itself.
      - logged:
          - {starts_with: I, ends_with: "model.py:12]  info in auto_complete_config"}
          - {starts_with: I, ends_with: "model.py:15]  verbose in auto_complete_config"}
          - {starts_with: W, ends_with: "model.py:13]  warning in __init__"}
          - {starts_with: E, ends_with: "model.py:14]  error in __init__"}
          - {starts_with: I, ends_with: "model.py:15]  verbose in __init__"}
      - logged: info in a thread
      - {logged: {matches: verbose in (initialize|execute)}, count: 0}

  - id: log/records/levels
    title: Logger.log takes a level, which is INFO by default
    covers: [LOG-02, LOG-04]
    matrix:
      server: {quiet: {level: 0, verbose: 0}, verbose: {level: 1, verbose: 1}}
    server: {load: [board, actor], log_verbose: $server.level}
    steps:
      - infer: actor
        script:
          - python: |
              logger = pb_utils.Logger
              logger.log("said softly", logger.VERBOSE)
              logger.log("said by default")
              logger.log("said plainly", logger.INFO)
              logger.log("said warily", logger.WARNING)
              logger.log(message="said loudly", level=logger.ERROR)
          - reply: {}
      - logged:
          - {starts_with: I, contains: said by default}
          - {starts_with: I, contains: said plainly}
          - {starts_with: W, contains: said warily}
          - {starts_with: E, contains: said loudly}
      - {logged: {starts_with: I, contains: said softly}, count: $server.verbose}

  - id: log/records/bad-arguments
    title: A message that is not text, or a level that is not one of Logger's, raises TypeError
    covers: [LOG-02]
    matrix:
      given:
        no-message: [null]
        number: [7]
        no-level: [refused, null]
        int-level: [refused, 1]
    steps:
      - infer: actor
        script: [{call: pb_utils.Logger.log, args: $given, note: attempt}, reply: {}]
      - noted: attempt
        expect: {raised: TypeError, message: {contains: incompatible function arguments}}

  - id: log/records/quoting
    title: A record stays on one line, with its text quoted as in JSON and cut at a NUL
    covers: [LOG-07]
    since: quoted-log
    steps:
      - infer: actor
        script:
          - {call: pb_utils.Logger.log_info, args: ["two\nlines, \"quoted\"\0 and lost"]}
          - reply: {}
      - logged: {ends_with: '] "two\nlines, \"quoted\""'}
