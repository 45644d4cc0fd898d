"""Good and bad gRPC requests, in the order in which they are sent: (method, fields, headers)."""

import struct

from http_requests import CODES, CONFIG, FOUR, KEY, OTHER_KEY

from pbconform.bundled import bundled

MODEL = bundled("model_zoo/mirror/1/model.py").read_bytes()
FIELDS = {bool: "bool", int: "int64", float: "double", str: "string", bytes: "bytes"}


def call(method, headers=(), **fields):
    return method, fields, headers


def typed(values):
    return {
        key: value if isinstance(value, dict) else {f"{FIELDS[type(value)]}_param": value}
        for key, value in values.items()
    }


def tensor(dtype="FP32", shape=(4,), name=None, contents=None, **parameters):
    given = {"name": name or dtype, "datatype": dtype, "shape": shape}
    return given | {"contents": contents, "parameters": typed(parameters)}


def output(name="FP32", **parameters):
    return {"name": name, "parameters": typed(parameters)}


def request(*inputs, raw=(), model="mirror", parameters=None, **more):
    more["parameters"] = typed(parameters or {})
    return {"model_name": model, "inputs": inputs, "raw_input_contents": raw, **more}


def infer(*inputs, headers=(), **more):
    return "ModelInfer", request(*inputs, **more), headers


def stream(*requests, headers=()):
    return "ModelStreamInfer", requests, headers


def place(region="pool", size=16, **more):
    more = {f"shared_memory_{key}": value for key, value in more.items()}
    return {"shared_memory_region": region, "shared_memory_byte_size": size, **more}


def register(name, key=KEY, **fields):
    return call("SystemSharedMemoryRegister", name=name, key=key, **fields)


def load(model, **parameters):
    return call("RepositoryModelLoad", model_name=model, parameters=typed(parameters))


QUESTIONS = [
    call("ServerLive"),
    call("ServerReady"),
    *(
        call(method, name=name, version=version)
        for method in ("ModelReady", "ModelMetadata", "ModelConfig", "ModelStatistics")
        for name, version in (
            *(("grid", version) for version in ("", "1", "2", "0", "-1", "-2", "x", "1x")),
            *((name, "") for name in ("absent", "")),
        )
    ),
]

CONTENTS = {
    "BOOL": {"bool_contents": [True, False]},
    "INT8": {"int_contents": [-1, 300]},
    "INT32": {"int_contents": [-1, 2]},
    "INT64": {"int64_contents": [-1, 2**40]},
    "UINT16": {"uint_contents": [1, 70000]},
    "UINT64": {"uint64_contents": [1, 2**63]},
    "FP32": {"fp32_contents": [0.5, 2]},
    "FP64": {"fp64_contents": [0.1, 2]},
    "BYTES": {"bytes_contents": [b"a", b"\xff"]},
}
TENSORS = [
    infer(),
    infer(tensor(), raw=[FOUR], id="mine"),
    infer(tensor(shape=[20_000]), raw=[FOUR * 5001]),
    *(infer(tensor(), raw=raw) for raw in ([], [FOUR[:12]], [FOUR, FOUR])),
    infer(tensor(), tensor("INT32"), raw=[FOUR]),
    infer(tensor(), tensor(), raw=[FOUR, FOUR]),
    infer(tensor("x", name="FP32"), raw=[FOUR]),
    infer(tensor(name="x"), raw=[FOUR]),
    infer(tensor(shape=[0]), raw=[b""]),
    infer(tensor(shape=[0])),
    *(infer(tensor(dtype, [2], contents=given)) for dtype, given in CONTENTS.items()),
    *(infer(tensor(dtype, [2], contents=CONTENTS["INT32"])) for dtype in ("FP32", "FP16", "BYTES")),
    *(infer(tensor("FP16", [2], contents=given)) for given in CONTENTS.values()),
    infer(tensor(shape=[2], contents=CONTENTS["FP32"]), raw=[FOUR[:8]]),
    infer(tensor(shape=[3], contents=CONTENTS["FP32"])),
    infer(tensor(shape=[2], contents=CONTENTS["FP32"] | CONTENTS["FP64"])),
    infer(tensor("BF16", [8]), raw=[FOUR]),
    *(infer(model=model) for model in ("absent", "mirrors", "")),
    *(infer(model_version=version) for version in ("1", "2", "x", "-1")),
    *(infer(tensor(), raw=[FOUR], outputs=[output(name)]) for name in ("FP32", "INT32", "x")),
    *(
        infer(
            tensor(shape=[2, 2]), raw=[FOUR], model="grid", outputs=[output(classification=count)]
        )
        for count in (1, 9, 0, -1, "1")
    ),
]

ODD_PARAMETERS = (True, 7, -7, 1.5, "x", {"uint64_param": 2**63}, {})
KEYS = ("k", "priority", "timeout", "sequence_id", "sequence_end", "binary_data_output")
EMPTY_FINAL = "triton_enable_empty_final_response"
PARAMETERS = [
    *(infer(parameters={key: value}) for key in (*KEYS, EMPTY_FINAL) for value in ODD_PARAMETERS),
    infer(parameters={"triton_x": 1}),
    *(infer(parameters={"fail": code}) for code in (*CODES, "ALREADY_EXISTS", "CANCELLED")),
    infer(headers=(("x-forward-me", "Some Value"), ("other", "no"))),
]

ONE = struct.pack("i", 1)
STOPPING = (("triton_grpc_error", "true"),)
STREAMS = [
    stream(),
    stream(request(id="mine"), request(id="next")),
    *(
        stream(request(model=model, id="mine", parameters={"fail": code}))
        for model in ("mirror", "mirrors")
        for code in ("NOT_FOUND", "CANCELLED")
    ),
    *(stream(request(model="mirrors", parameters={"copies": count})) for count in (0, 2)),
    *(
        stream(
            request(
                tensor("INT32", [1], "N"),
                raw=[ONE],
                model="count",
                id="mine",
                parameters={EMPTY_FINAL: value},
            )
        )
        for value in (True, False, 1)
    ),
    *(
        stream(bad, request(), headers=headers)
        for bad in (request(model="absent", id="mine"), request(tensor(), id="mine"))
        for headers in ((), STOPPING)
    ),
    stream(request(), headers=(("x-forward-me", "yes"),)),
    stream(
        *(
            request(
                tensor("INT32", [1, 1], "IN"),
                raw=[ONE],
                model="running_sum",
                parameters={"sequence_id": 5, flag: True},
            )
            for flag in ("sequence_start", "sequence_end")
        )
    ),
]

SHARED_MEMORY = [
    register("pool", byte_size=64),
    register("pool", byte_size=64),
    register("long", OTHER_KEY, offset=4096, byte_size=4097),
    register("lost", "/pbconform-absent", byte_size=8),
    *(call("SystemSharedMemoryStatus", name=name) for name in ("", "pool", "absent")),
    infer(tensor(), raw=[FOUR], outputs=[output(**place(offset=8, size=32)), output("PARAMETERS")]),
    infer(tensor(), raw=[FOUR], outputs=[output(**place(offset=8))]),
    infer(tensor(**place(offset=8)), tensor("INT32"), raw=[FOUR]),
    stream(request(tensor(**place(offset=8)), outputs=[output(**place(offset=32))])),
    *(infer(tensor(**place(offset=offset))) for offset in (48, 49, 64, -1, "0")),
    *(infer(tensor(**place(size=size))) for size in (12, 65, -1, "16")),
    *(infer(tensor(**place(region))) for region in ("absent", 5)),
    *(infer(tensor(**{key: value})) for key, value in place(offset=0).items()),
    infer(tensor(contents=CONTENTS["FP32"], **place())),
    *(
        infer(tensor(), raw=[FOUR], outputs=[output(**parameters)])
        for parameters in (
            place(size=4),
            place(offset=60),
            place("absent"),
            place() | {"classification": 1},
        )
    ),
    *(call("SystemSharedMemoryUnregister", name=name) for name in ("absent", "")),
    call("SystemSharedMemoryStatus"),
]

LOGGING = [
    call("LogSettings"),
    *(
        call("LogSettings", settings={key: value})
        for key in ("log_file", "log_info", "log_verbose_level", "log_format", "other")
        for value in ({"string_param": "x"}, {"uint32_param": 0}, {})
    ),
    call("LogSettings", settings=typed({"log_warning": False})),
    call("LogSettings", settings=typed({"log_warning": True})),
]

REPOSITORY = [
    call("RepositoryIndex", ready=True),
    *(
        call(f"Repository{action}", repository_name="other")
        for action in ("Index", "ModelLoad", "ModelUnload")
    ),
    *(call(f"RepositoryModel{action}", model_name="absent") for action in ("Load", "Unload")),
    load("spare", config=5),
    load("spare", other="x"),
    load("spare", config=CONFIG, **{"file:1/model.py": "text"}),
    load("spare", **{"file:1/model.py": MODEL}),
    load("posted", config=CONFIG, **{"file:1/model.py": MODEL}),
    call("ModelConfig", name="posted"),
    call("RepositoryModelUnload", model_name="posted", parameters=typed({"unload_dependents": 1})),
]

GROUPS = {
    "questions": QUESTIONS,
    "tensors": TENSORS,
    "parameters": PARAMETERS,
    "streams": STREAMS,
    "shared-memory": SHARED_MEMORY,
    "logging": LOGGING,
    "repository": REPOSITORY,
}
