kind: conformance

shared:
  - &refused
    error: {code: INVALID_ARG, contains: "Invalid stub name: contains invalid characters"}

cases:
  - id: life/names/accepted
    title: Letters, digits and some punctuation make a good name
    covers: [LIFE-29]
    needs: [grpc-rules]
    models:
      "Az09-_.+=,@%:^": {from: bare}
    steps:
      - load: "Az09-_.+=,@%:^"
      - {infer: "Az09-_.+=,@%:^", expect: {outputs: {OUT: [1]}}}

  - id: life/names/with-a-space
    title: A name may hold a space
    covers: [LIFE-26]
    needs: [grpc-rules]
    since: space-in-name
    timeout: 6
    server: {}
    models:
      two words: {from: bare}
    steps:
      - load: two words
      - {infer: two words, expect: {outputs: {OUT: [1]}}}

  - id: life/names/refused-model
    title: Each character that a shell would interpret is refused before auto-complete
    covers: [LIFE-26]
    needs: [grpc-rules]
    since: launch-without-shell
    # The newest backend leaks a region at each refusal, which is SHM-15.
    server: {}
    models:
      "m#_": &never_imported {from: unimportable}
      "m!_": *never_imported
      "m~_": *never_imported
      "m*_": *never_imported
      "m?_": *never_imported
      "m[_": *never_imported
      "m]_": *never_imported
      "m{_": *never_imported
      "m}_": *never_imported
      "m(_": *never_imported
      "m)_": *never_imported
      "m'_": *never_imported
      "m\"_": *never_imported
      "m\\_": *never_imported
      "m$_": *never_imported
      "m`_": *never_imported
      "m;_": *never_imported
      "m|_": *never_imported
      "m&_": *never_imported
      "m<_": *never_imported
      "m>_": *never_imported
    steps:
      # One case, with a harmless character first: a backend that uses a shell goes no further.
      - {load: "m#_", expect: *refused}
      - {load: "m!_", expect: *refused}
      - {load: "m~_", expect: *refused}
      - {load: "m*_", expect: *refused}
      - {load: "m?_", expect: *refused}
      - {load: "m[_", expect: *refused}
      - {load: "m]_", expect: *refused}
      - {load: "m{_", expect: *refused}
      - {load: "m}_", expect: *refused}
      - {load: "m(_", expect: *refused}
      - {load: "m)_", expect: *refused}
      - {load: "m'_", expect: *refused}
      - {load: "m\"_", expect: *refused}
      - {load: "m\\_", expect: *refused}
      - {load: "m$_", expect: *refused}
      - {load: "m`_", expect: *refused}
      - {load: "m;_", expect: *refused}
      - {load: "m|_", expect: *refused}
      - {load: "m&_", expect: *refused}
      - {load: "m<_", expect: *refused}
      - {load: "m>_", expect: *refused}
      - discard: server

  - id: life/names/refused-instance
    title: Without auto-complete only the instance's name is checked
    covers: [LIFE-26]
    needs: [grpc-rules]
    since: launch-without-shell
    server: {auto_complete: false}
    models:
      good: {from: bare, config: 'instance_group { name: "bad#group" }'}
      "bad#model": {from: bare, config: 'instance_group { name: "good" }'}
    steps:
      - {load: good, expect: *refused}
      - load: "bad#model"
      - {infer: "bad#model", expect: {outputs: {OUT: [1]}}}

  - id: life/names/path-traversal
    title: A load request cannot name a folder outside the repository
    covers: [LIFE-27]
    needs: [grpc-rules]
    since: name-traversal-check
    matrix:
      name: {parent: "..", above: ../no-such-model, below: add_sub/no-such-model}
    unknown_models: [$name]
    steps:
      - load: $name
        expect:
          error:
            code: INVALID_ARG
            message: invalid model name '${name}', model name must not contain path traversal characters

  - id: life/names/trimmed
    title: White space around a name does not count when a load request is checked
    covers: [LIFE-31]
    needs: [grpc-rules]
    since: trimmed-names
    unknown_models: [" \t", " .. ", "\u00A0"]
    steps:
      - load: " \t"
        expect: {error: {code: INVALID_ARG, message: {starts_with: Model name cannot be empty.}}}
      - load: " .. "
        expect: {error: {code: INVALID_ARG, message: {starts_with: "invalid model name ' .. ', "}}}
      # A no-break space is not white space to Triton.
      - load: "\u00A0"
        expect: {error: {code: INTERNAL, contains: failed to poll from model repository}}
