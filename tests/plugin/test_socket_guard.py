"""A project whose tests may open no socket but a Unix one."""

# The rule of pytest-socket's `--disable-socket --allow-unix-socket`: the family must be named.
CONFTEST = """
import socket

class Guarded(socket.socket):
    def __new__(cls, family=-1, *rest, **named):
        assert family == socket.AF_UNIX, "a test tried to use socket.socket"
        return super().__new__(cls, family, *rest, **named)

def pytest_runtest_setup():
    socket.socket = Guarded
"""
FORKING = """
    if not (child := os.fork()):
        pb_utils.Logger.log_info("from the child")
        os._exit(0)
    os.waitpid(child, 0)
    call = pb_utils.InferenceRequest(model_name="callee", inputs=[], requested_output_names=[])
    return [call.exec()]
"""


def test_models_their_children_and_stand_ins_need_only_unix_sockets(pytester, write_model):
    write_model("callee", "pass")
    pytester.makeini(f"[pytest]\npb_repository = {write_model('forking', FORKING)}")
    pytester.makeconftest(CONFTEST)
    pytester.makepyfile("""
        def test(pb_server):
            pb_server.fake("callee", lambda inputs: {"Y": [7]})
            assert pb_server.infer("forking")["Y"] == 7
            pb_server.wait_for_log("from the child")
    """)
    pytester.runpytest_subprocess(timeout=120).assert_outcomes(passed=1)
