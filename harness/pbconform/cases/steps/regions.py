"""Steps for the shared memory that a client registers, to pass tensors in."""

import os
import tempfile
from contextlib import closing
from typing import Annotated

from msgspec import Meta

from pbconform.cases.scene import Scene
from pbconform.cases.scripts import Part
from pbconform.cases.steps.base import Probe, Step
from pbconform.cases.steps.models import Refusable
from pbconform.cases.tensors import MAX_RAMP
from pbconform.ipc.device import DeviceBlock, driver_for
from pbconform.kserve.client.base import wire_bytes
from pbconform.kserve.shared_memory import CudaRegion, SystemRegion
from pbconform.protocol.client import Input, Place, SharedBytes
from pbconform.protocol.errors import StatusError
from pbconform.system.linux import SHM_FOLDER
from pbconform.text.yaml_files import Mistake, nearest

Size = Annotated[int, Meta(ge=0, le=2**62)]


class PlaceSpec(Part):
    region: str
    offset: Size = 0
    size: Size | None = None
    """By default an input takes the size of its data, and an output the rest of the region."""

    def find(self, step: Step, scene: Scene, size: int | None = None) -> Place:
        region = _named(step, scene, self.region)
        rest = max(region.size - self.offset, 0)
        return Place(region, self.offset, next(n for n in (self.size, size, rest) if n is not None))

    def put(self, step: Step, scene: Scene, given: Input) -> None:
        """Write as much of an input as fits, and leave it to the server to refuse the rest."""
        data = wire_bytes(given)
        place = given.place = self.find(step, scene, len(data))
        place.region.write(place.offset, data[: max(place.region.size - place.offset, 0)])


def _named(step: Step, scene: Scene, name: str) -> SharedBytes:
    if name not in scene.regions:
        hint = nearest(name, list(scene.regions))
        raise Mistake(step.line(), f"no region was registered as '{name}'; {hint}")
    return scene.regions[name]


class Register(Refusable, kw_only=True):
    """Makes a region of zeros, and registers it until the case ends."""

    verb = "register"
    needs = ("shared-memory",)
    register: Annotated[str, Meta(pattern=r"^[\w.-]+$")]
    size: Annotated[int, Meta(gt=0, le=MAX_RAMP)]
    claim: Size | None = None
    """The size that the server is told, if that is not the true size."""

    cuda: bool = False
    """Whether it is device memory, which only a server in a process of its own can open."""

    def run(self, scene: Scene) -> None:
        name = self.register
        if self.cuda:
            self._register_cuda(scene)
            return
        # Both sides have it open by the end of this block, so it needs its name no longer.
        with tempfile.NamedTemporaryFile(prefix="pbconform-", dir=SHM_FOLDER) as file:
            file.truncate(self.size)
            key = "/" + os.path.basename(file.name)
            region = scene.cleanup.enter_context(closing(SystemRegion(name, key, 0, self.size)))
            scene.regions.setdefault(name, region)
            self._tell(scene, "system", key=key)

    def _register_cuda(self, scene: Scene) -> None:
        if (device := scene.session.options.device) == "cpu":
            raise Mistake(self.line("cuda"), "a case with a CUDA region needs: [gpu]")
        driver = driver_for(device)
        address, handle = driver.allocate(0, self.size)
        scene.cleanup.callback(driver.free, 0, address)
        block = DeviceBlock(driver, 0, address, self.size, None)
        block.fill(bytes(self.size))
        scene.regions.setdefault(self.register, CudaRegion(self.register, block))
        self._tell(scene, "cuda", raw_handle=handle, device_id=0)

    def _tell(self, scene: Scene, kind: str, **fields: object) -> None:
        client = scene.wire.main
        scene.cleanup.callback(client.unregister, kind, self.register)
        fields["byte_size"] = self.size if self.claim is None else self.claim
        self.attempt(scene, lambda: client.register(kind, self.register, fields))


class Unregister(Step, kw_only=True):
    verb = "unregister"
    needs = ("shared-memory",)
    unregister: str

    def run(self, scene: Scene) -> None:
        region = _named(self, scene, self.unregister)
        scene.wire.main.unregister(region.kind.lower(), region.name)


class Peek(Probe, kw_only=True):
    """The bytes of a region, in hexadecimal."""

    verb = "peek"
    sees = str
    needs = ("shared-memory",)
    peek: str
    offset: Size = 0
    size: Size | None = None

    def observe(self, scene: Scene) -> str:
        place = PlaceSpec(self.peek, self.offset, self.size).find(self, scene)
        if not place.size:
            raise Mistake(self.line(), "there are no bytes to look at, so this checks nothing")
        try:
            return place.region.read(place.offset, place.size).hex()
        except StatusError as error:
            raise Mistake(self.line(), error.message) from None
