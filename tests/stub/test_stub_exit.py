from repositories import CONFIG, write_files

import pbconform

MODEL = """
import atexit, threading

class Last:
    def __del__(self):
        self.file.write("destructor\\n")

def note(text):
    import numpy
    last.file.write(text + "\\n")



class TritonPythonModel:
    def initialize(self, args):
        global last
        last = Last()
        last.file = open({path!r}, "w")
        atexit.register(note, "exit handler")

    def execute(self, requests):
        pass

    def finalize(self):
        threading.Timer(0.05, note, ["thread"]).start()
"""


def test_a_models_threads_exit_handlers_and_destructors_run_when_its_stub_ends(tmp_path):
    path = tmp_path / "notes"
    source = MODEL.format(path=str(path))
    write_files(tmp_path / "models/m", {"config.pbtxt": CONFIG, "1/model.py": source})
    with pbconform.start(tmp_path / "models") as server:
        server.unload("m")
    assert path.read_text().splitlines() == ["thread", "exit handler", "destructor"]
