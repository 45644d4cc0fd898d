{
 "format": 1,
 "known_failures": [
  {
   "case": "parm/request/bls-integer-too-large",
   "kind": "failed",
   "reason": "A BLS request takes no parameters."
  },
  {
   "case": "parm/request/bls-key-type",
   "kind": "failed",
   "reason": "A BLS request takes no parameters."
  },
  {
   "case": "parm/request/bls-value-type",
   "kind": "failed",
   "reason": "A BLS request takes no parameters."
  },
  {
   "case": "parm/request/bls-keys-are-not-filtered",
   "kind": "failed",
   "reason": "A BLS request takes no parameters."
  },
  {
   "case": "parm/request/through-bls",
   "kind": "failed",
   "reason": "A BLS request takes no parameters."
  },
  {
   "case": "send/decoupled/other-threads-run",
   "kind": "failed",
   "reason": "send keeps the interpreter lock."
  },
  {
   "case": "parm/request/spelling",
   "where": {
    "value": [
     "whole-float",
     "fraction",
     "large",
     "huge",
     "small",
     "tiny",
     "not-a-number"
    ]
   },
   "kind": "failed",
   "reason": "Floating-point request parameters are refused."
  },
  {
   "case": "parm/request/taken-by-the-server",
   "where": {
    "id": "seven"
   },
   "kind": "failed",
   "reason": "A correlation id cannot be a string."
  },
  {
   "case": "parm/request/types",
   "kind": "failed",
   "reason": "Floating-point request parameters are refused."
  },
  {
   "case": "send/arguments/copies-before-returning",
   "where": {
    "style": "async"
   },
   "kind": [
    "failed",
    "timeout"
   ],
   "reason": "A decoupled execute cannot be a coroutine."
  },
  {
   "case": "send/arguments/nothing-to-send",
   "where": {
    "model": "actor_decoupled",
    "style": [
     "plain",
     "thread"
    ]
   },
   "kind": "failed",
   "reason": "A closed sender says so before it looks at the arguments."
  },
  {
   "case": "send/arguments/nothing-to-send",
   "where": {
    "model": "actor_decoupled",
    "style": "async"
   },
   "kind": "failed",
   "reason": "A decoupled execute cannot be a coroutine."
  },
  {
   "case": "send/arguments/nothing-to-send",
   "where": {
    "model": "actor"
   },
   "kind": "failed",
   "reason": "A model that is not decoupled has no response sender, and must return every response."
  },
  {
   "case": "send/arguments/one-sender",
   "where": {
    "model": "actor_decoupled",
    "style": "async"
   },
   "kind": "failed",
   "reason": "A decoupled execute cannot be a coroutine."
  },
  {
   "case": "send/arguments/one-sender",
   "where": {
    "model": "actor"
   },
   "kind": "failed",
   "reason": "A model that is not decoupled has no response sender, and must return every response."
  },
  {
   "case": "send/arguments/own-request",
   "where": {
    "model": "actor"
   },
   "kind": "failed",
   "reason": "A model that is not decoupled has no response sender, and must return every response."
  },
  {
   "case": "send/arguments/own-request",
   "where": {
    "model": "actor_decoupled"
   },
   "kind": [
    "crashed",
    "failed"
   ],
   "reason": "The sender of a request that the model built has no response factory, and the server segfaults."
  },
  {
   "case": "send/arguments/prunes-in-place",
   "where": {
    "model": "actor_decoupled",
    "style": "async"
   },
   "kind": "failed",
   "reason": "A decoupled execute cannot be a coroutine."
  },
  {
   "case": "send/arguments/prunes-in-place",
   "where": {
    "model": "actor"
   },
   "kind": "failed",
   "reason": "A model that is not decoupled has no response sender, and must return every response."
  },
  {
   "case": "send/arguments/prunes-in-place",
   "where": {
    "model": "actor_decoupled",
    "style": [
     "plain",
     "thread"
    ]
   },
   "kind": "failed",
   "reason": "A sent response is not pruned, so an undeclared tensor turns it into an error."
  },
  {
   "case": "send/arguments/unsupported-flags",
   "where": {
    "model": "actor_decoupled",
    "style": [
     "plain",
     "thread"
    ]
   },
   "kind": "failed",
   "reason": "A closed sender says so before it looks at the arguments."
  },
  {
   "case": "send/arguments/unsupported-flags",
   "where": {
    "model": "actor_decoupled",
    "style": "async"
   },
   "kind": "failed",
   "reason": "A decoupled execute cannot be a coroutine."
  },
  {
   "case": "send/arguments/unsupported-flags",
   "where": {
    "model": "actor"
   },
   "kind": "failed",
   "reason": "A model that is not decoupled has no response sender, and must return every response."
  },
  {
   "case": "send/decoupled/as-they-are-sent",
   "where": {
    "style": "async"
   },
   "kind": "failed",
   "reason": "A decoupled execute cannot be a coroutine."
  },
  {
   "case": "send/decoupled/closed",
   "where": {
    "style": "async"
   },
   "kind": "failed",
   "reason": "A decoupled execute cannot be a coroutine."
  },
  {
   "case": "send/decoupled/dropped-sender",
   "where": {
    "model": "actor"
   },
   "kind": "failed",
   "reason": "A model that is not decoupled has no response sender, and must return every response."
  },
  {
   "case": "send/decoupled/error-in-stream",
   "where": {
    "style": "async",
    "route": "direct"
   },
   "kind": "failed",
   "reason": "A decoupled execute cannot be a coroutine."
  },
  {
   "case": "send/decoupled/final-flag",
   "where": {
    "style": "async"
   },
   "kind": "failed",
   "reason": "A decoupled execute cannot be a coroutine."
  },
  {
   "case": "send/decoupled/interleaved",
   "where": {
    "style": "async"
   },
   "kind": "failed",
   "reason": "A decoupled execute cannot be a coroutine."
  },
  {
   "case": "send/failures/already-final-non-decoupled",
   "kind": "failed",
   "reason": "A model that is not decoupled has no response sender, and must return every response."
  },
  {
   "case": "send/failures/senders-are-closed",
   "where": {
    "model": "actor_decoupled"
   },
   "kind": [
    "crashed",
    "failed",
    "timeout"
   ],
   "reason": "A failed execute leaves its senders open, and a later send segfaults the server."
  },
  {
   "case": "send/failures/senders-are-closed",
   "where": {
    "model": "actor"
   },
   "kind": "failed",
   "reason": "A model that is not decoupled has no response sender, and must return every response."
  },
  {
   "case": "send/failures/whole-batch",
   "where": {
    "model": "async"
   },
   "kind": "failed",
   "reason": "A coroutine that raises leaves its requests in shared memory."
  },
  {
   "case": "send/non-decoupled/answers-by-sender",
   "kind": "failed",
   "reason": "A model that is not decoupled has no response sender, and must return every response."
  },
  {
   "case": "send/non-decoupled/flag-before-response",
   "kind": "failed",
   "reason": "A model that is not decoupled has no response sender, and must return every response."
  },
  {
   "case": "send/non-decoupled/held-until-the-flag",
   "kind": "failed",
   "reason": "A model that is not decoupled has no response sender, and must return every response."
  },
  {
   "case": "send/non-decoupled/mixed-batch",
   "kind": "failed",
   "reason": "A model that is not decoupled has no response sender, and must return every response."
  },
  {
   "case": "send/non-decoupled/overtaken",
   "kind": "failed",
   "reason": "A model that is not decoupled has no response sender, and must return every response."
  },
  {
   "case": "send/non-decoupled/returns-then-sends",
   "kind": "failed",
   "reason": "A model that is not decoupled has no response sender, and must return every response."
  },
  {
   "case": "send/non-decoupled/second-response",
   "kind": "failed",
   "reason": "A model that is not decoupled has no response sender, and must return every response."
  },
  {
   "case": "send/non-decoupled/sends-then-returns",
   "kind": "failed",
   "reason": "A model that is not decoupled has no response sender, and must return every response."
  },
  {
   "case": "send/non-decoupled/separate-flag",
   "kind": "failed",
   "reason": "A model that is not decoupled has no response sender, and must return every response."
  },
  {
   "case": "send/non-decoupled/separate-flag-through-bls",
   "kind": "failed",
   "reason": "A model that is not decoupled has no response sender, and must return every response."
  },
  {
   "case": "shm/growth/capped-output",
   "kind": "failed",
   "reason": "The error begins \"for model instance\" and not \"for model\"."
  },
  {
   "case": "shm/growth/capped-send",
   "where": {
    "style": "async"
   },
   "kind": "failed",
   "reason": "A decoupled execute cannot be a coroutine."
  },
  {
   "case": "shm/growth/large-tensors",
   "where": {
    "model": "actor_decoupled",
    "style": "async"
   },
   "kind": "failed",
   "reason": "A decoupled execute cannot be a coroutine."
  },
  {
   "case": "shm/growth/large-tensors",
   "where": {
    "model": "actor",
    "style": "thread"
   },
   "kind": "failed",
   "reason": "A model that is not decoupled has no response sender, and must return every response."
  },
  {
   "case": "shm/regions/chosen-name-and-size",
   "kind": "failed",
   "reason": "A region's name ends in a counter, not a UUID."
  },
  {
   "case": "shm/regions/default-name-and-size",
   "kind": "failed",
   "reason": "A region's name ends in a counter, not a UUID."
  },
  {
   "case": "shm/regions/none-after-death-in-flight",
   "kind": "failed",
   "reason": "The error begins \"for model instance\" and not \"for model\"."
  },
  {
   "case": "shm/regions/none-after-failed-load",
   "where": {
    "failure": "in-auto-complete"
   },
   "kind": "timeout",
   "reason": "The load can hang when auto_complete_config raises.",
   "intermittent": true
  },
  {
   "case": "shm/release/after-a-cancellation",
   "kind": "failed",
   "reason": "A decoupled instance keeps its latest message, so free memory depends on the request before.",
   "intermittent": true
  },
  {
   "case": "shm/release/after-a-request",
   "kind": "failed",
   "reason": "A decoupled instance keeps its latest message, so free memory depends on the request before.",
   "intermittent": true
  }
 ]
}