"""The first code that runs in the fork server, or in a stub that is a new interpreter.

The launcher passes this file's text to `python -c`. The interpreter may be that of an execution
environment, which does not have our packages installed. So this code imports our entry point from
the folders that it is given. It then leaves `sys.path` and `__main__` as they are in Triton's stub.
"""

import os
import sys


def start(entry: str, package_parent: str, msgspec_parent: str, *descriptors: str) -> None:
    import builtins

    path, startup_modules, plain_import = sys.path.copy(), set(sys.modules), builtins.__import__
    imports: dict[str, set[str]] = {}

    # `hidden_modules` needs to know which module imports which, and Python keeps no such record.
    def note_import(name, names=None, local_names=None, fromlist=(), level=0):  # type: ignore[no-untyped-def]
        module = plain_import(name, names, local_names, fromlist, level)
        whole_name = module.__name__ if level else name
        found = imports.setdefault((names or {}).get("__name__", ""), set())
        found.update([whole_name], [f"{whole_name}.{part}" for part in fromlist or ()])
        return module

    builtins.__import__ = note_import
    # The working directory is on a model's path, as on Triton, but must not shadow our imports.
    own = [folder for folder in path if folder]
    # Nor must PYTHONPATH shadow the standard library.
    standard = os.path.dirname(os.__file__)
    own.sort(key=lambda folder: folder not in (standard, os.path.join(standard, "lib-dynload")))
    sys.path[:] = [package_parent, *own]
    import pbconform  # noqa: F401

    sys.path[:] = [*own, msgspec_parent]
    main = plain_import(entry, fromlist=["main"]).main
    sys.modules["pbconform.stub.runtime.hidden_modules"].learn(startup_modules, imports)
    sys.path[:], builtins.__import__ = path, plain_import
    # A model can look into `__main__`, which on Triton holds only `os` and `sys`.
    del globals()["start"]
    globals()["__doc__"] = None
    main(*map(int, descriptors))


if __name__ == "__main__":
    # Ctrl-C does not reach a separate process group, so the host can still finalize models.
    os.setpgid(0, 0)
    start(*sys.argv[1:])
