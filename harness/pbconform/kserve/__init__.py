"""The KServe v2 protocol as Triton speaks it, with servers for the host and clients for tests.

A *front* is a server for one protocol, gRPC or HTTP. It decodes a request into a `Submission`,
gives that to the host through an `Inbox`, and encodes what `protocol.reply_rules` tells it to send.
`Service` has the other endpoints' logic, and `Fronts` starts and stops them all.

Status codes and error texts are those of the newest Triton, odd ones included, since a client that
is tested here must meet the same errors there.
"""
