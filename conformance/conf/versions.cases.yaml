kind: conformance

cases:
  - id: conf/versions/policies
    title: The version policy chooses among the folders that are numbers
    covers: [CONF-10]
    matrix:
      policy:
        default: {config: "", loaded: [has: {version: "10"}], lowest: 10, count: 1}
        all:
          config: "version_policy { all {} }"
          loaded: [has: {version: "1"}, has: {version: "10"}, has: {version: "2"}]
          lowest: 1
          count: 3
        latest:
          config: "version_policy { latest { num_versions: 2 } }"
          loaded: [has: {version: "10"}, has: {version: "2"}]
          lowest: 2
          count: 2
        specific:
          config: "version_policy { specific { versions: [2, 7] } }"
          loaded: [has: {version: "2"}]
          lowest: 2
          count: 1
    models:
      versions_${policy.lowest}_${policy.count}:
        from: versioned
        config: $policy.config
        files: {011/: "", latest/: ""}
    steps:
      - load: &name versions_${policy.lowest}_${policy.count}
      - {index: *name, expect: $policy.loaded}
      - {regions: *name, expect: {length: $policy.count}}
      - {infer: *name, version: $policy.lowest, expect: {outputs: {VERSION: [$policy.lowest]}}}
      - logged: ignore version directory '011' which contains leading zeros
      - logged: ignore version directory 'latest' which fails to convert to integral number
