"""Holds the notes and signals that pass between a case and its scripts, one page per case.

The case reaches it by inference. Scripts use a local socket, so that a note works where BLS does
not, and does not disturb the behaviour under test.
"""

# pbconform: may be forked

import json
import socketserver
import threading
import uuid

import numpy as np
import triton_python_backend_utils as pb_utils


class Board(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True
    request_queue_size = 1024

    def __init__(self):
        # An abstract address leaves no file behind.
        self.address = f"\0pbconform-board-{uuid.uuid4().hex}"
        super().__init__(self.address, Visit)
        self.pages = {}
        self.failures = {}
        self.changed = threading.Condition()

    def answer(self, operation, page, name="", value=None, count=0, timeout=0):
        with self.changed:
            if operation == "open":
                self.pages[page] = {}
            elif operation == "close":
                self.pages.pop(page, None)
                self.failures.pop(page, None)
            elif operation == "post" and page in self.pages:
                self.pages[page].setdefault(name, []).append(value)
            elif operation == "fail" and page in self.pages:
                self.failures.setdefault(page, value)

            def values():
                return self.pages.get(page, {}).get(name, [])

            if operation == "read":
                self.changed.wait_for(
                    lambda: len(values()) >= count or page not in self.pages, timeout
                )
            else:
                self.changed.notify_all()
            return json.dumps(
                {
                    "address": self.address,
                    "values": values() if operation == "read" else [],
                    "closed": page not in self.pages,
                    "failure": self.failures.get(page),
                }
            )


class Visit(socketserver.StreamRequestHandler):
    def handle(self):
        if order := self.rfile.readline():
            self.wfile.write(self.server.answer(**json.loads(order)).encode() + b"\n")


class TritonPythonModel:
    def initialize(self, args):
        self.board = Board()
        threading.Thread(target=self.board.serve_forever, args=(None,), daemon=True).start()

    def execute(self, requests):
        return [self.respond(request) for request in requests]

    def respond(self, request):
        answer = self.board.answer(**json.loads(request.inputs()[0].as_numpy()[0]))
        return pb_utils.InferenceResponse([pb_utils.Tensor("ANSWER", np.array([answer], object))])
