format: 1
known_failures:
  - case: sched/controls/sequence-id
    where: {type: STRING}
    kind: failed
    reason: >-
      The server pads a string id to a fixed size, and the backend then reads the padding as further
      elements and refuses the request.
