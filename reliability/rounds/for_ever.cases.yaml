# Comes last in an interrupted run, so that no worker can finish first.
kind: conformance
cases:
  - {id: first, timeout: 600, steps: [ready: count, wait: nothing]}
  - {id: second, timeout: 600, steps: [ready: count, parallel: [[wait: nothing], [wait: less]]]}
  - {id: third, timeout: 600, steps: [ready: count, wait: nothing]}
  - {id: fourth, timeout: 600, steps: [ready: count, wait: nothing]}
