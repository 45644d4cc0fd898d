"""The server object that tests use, and the changes that they can make to a repository.

`start` opens a `Server` on a target. The server sends requests itself, and leaves loading to its
`Repository`. That asks the `Overlay` to write changed configs and stand-ins before each load.

The modules that need protobuf, such as `overlay` and `batches`, are imported inside functions.
Protobuf is slow to import, and this way it loads while the server is already starting.
"""

from pbconform.api.fakes import Fake, FakeCall
from pbconform.api.server import Server
from pbconform.api.starting import start
from pbconform.api.streams import ModelSequence, Stream

__all__ = ["Fake", "FakeCall", "ModelSequence", "Server", "Stream", "start"]
