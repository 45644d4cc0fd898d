{
 "format": 1,
 "known_failures": [
  {
   "case": "send/failures/decoupled-returns-a-value-code",
   "kind": "failed",
   "intermittent": true,
   "reason": "The caller's stub can keep a BLS stream that holds only an error, and so about 370 bytes of its region."
  },
  {
   "case": "send/non-decoupled/separate-flag-through-bls",
   "kind": [
    "crashed",
    "timeout"
   ],
   "intermittent": true,
   "reason": "The bare final flag reaches a BLS call that has been freed, and the server segfaults."
  },
  {
   "case": "shm/regions/none-after-death-in-flight",
   "kind": "timeout",
   "reason": "A request whose stub dies gets no answer."
  },
  {
   "case": "shm/regions/none-after-shutdown",
   "kind": "failed",
   "reason": "The server aborts when it unloads an instance whose stub is dead."
  },
  {
   "case": "shm/regions/none-after-unload",
   "kind": "crashed",
   "reason": "The server aborts when it unloads an instance whose stub is dead."
  }
 ]
}