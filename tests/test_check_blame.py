"""`check` fails a model that no input could satisfy, and never one that only rejects the data."""

import textwrap

import pytest
from repositories import write_files

import pbconform
from pbconform.check.run import Check

SOURCE = """\
import json, re, threading
import numpy as np
import triton_python_backend_utils as pb

def text(request):
    return request.inputs()[0].as_numpy()[0].decode()

def answer():
    return pb.InferenceResponse([pb.Tensor("Y", np.array(["ok"], object))])

def error(message):
    return pb.InferenceResponse(error=pb.TritonError(message))

def call(model, *inputs):
    return pb.InferenceRequest(model_name=model, inputs=inputs, requested_output_names=[]).exec()

def numbers(*shape, name="N", dtype=np.int32):
    return pb.Tensor(name, np.zeros(shape, dtype))

def in_pool(work):
    from concurrent.futures import ThreadPoolExecutor
    return ThreadPoolExecutor(1).submit(work)

class TritonPythonModel:
    def execute(self, requests):
        request = requests[0]
{}
"""
OUTPUT = 'output { name: "Y" data_type: TYPE_STRING dims: [1] }\n'
TEXT = 'input { name: "X" data_type: TYPE_STRING dims: [1] }\n' + OUTPUT
PAIR = 'input { name: "N" data_type: TYPE_INT32 dims: [2] }\n' + OUTPUT
STREAM = TEXT + "model_transaction_policy { decoupled: true }"
SOUND = {"pair": ("return [answer()]", "", PAIR), "mute": ("return [pb.InferenceResponse()]", "")}

# Each has the body of `execute`, a part of what `check` must say, and perhaps a config.
SEEN_FROM_OUTSIDE = {
    "name": ("return [anwser()]", "name 'anwser' is not defined"),
    "attribute": ("self.tokenizer(request)", "no attribute 'tokenizer'"),
    "lazy_import": ("import not_installed", "No module named 'not_installed'"),
    "pb_name": ("pb.get_input(request)", "has no attribute 'get_input'"),
    "no_list": ("return answer()", "Expected a list in the execute return"),
    "no_response": ("return [1]", "Expected an 'InferenceResponse' object"),
    "no_callee": ("return [call('nobody')]", "calls 'nobody', which does not exist"),
    "callee_input": ("return [call('pair', numbers(2, name='M'))]", "inference input 'M'"),
    "callee_dtype": ("return [call('pair', numbers(2, dtype=float))]", "data-type is 'FP64'"),
    "callee_rank": ("return [call('pair', numbers(1, 2))]", "2 dimension(s), not 1"),
    "callee_size": ("return [call('pair', numbers(3))]", "Expected [2], got [3]", PAIR),
    "callee_broken": ("return [call('name', *request.inputs())]", "'anwser' is not defined"),
}
SEEN_FROM_INSIDE = {
    "located": ("self.tokenizer(request)", "no attribute 'tokenizer' at model.py line 27"),
    "counter": ("self.count += 1", "no attribute 'count'"),
    "array_method": ("request.inputs()[0].as_numpy().decode()", "no attribute 'decode'"),
    "list_method": ("requests.inputs()", "no attribute 'inputs'"),
    "parameters": ("request.parameters().get('k')", "no attribute 'get'"),
    "behind_json": ("json.loads(text(request)).items()\nanwser()", "'anwser' is not defined"),
    "keyword": ("pb.InferenceResponse(outputs=[])", "unexpected keyword argument 'outputs'"),
    "no_array": ("pb.Tensor('Y', [1])", "expects a numpy.ndarray, and was given list"),
    "unicode": ("pb.Tensor('Y', np.array([text(request)]))", "NumPy dtype is not supported"),
    "omitted": ("pb.InferenceRequest(model_name='pair', inputs=[])", "argument is missing"),
    "number_id": ("pb.InferenceRequest(request_id=len(text(request)))", "expects a str"),
    "subscript": ("request.inputs()[0][0]", "'Tensor' object is not subscriptable"),
    "input_name": ("pb.get_input_tensor_by_name(request, 'x').as_numpy()", "has no input 'x'"),
    "input_checked": (
        """
        given = pb.get_input_tensor_by_name(request, "x")
        if given is None:
            return [error("something is missing")]
        """,
        "has no input 'x'",
    ),
    "output_name": (
        "pb.get_output_tensor_by_name(call('pair', numbers(2)), 'y').as_numpy()",
        "has no output 'y'",
    ),
    "caught": ("try: self.run()\nexcept Exception: return [error('failed')]", "attribute 'run'"),
    "wrapped": ("try: self.run()\nexcept Exception: raise ValueError('no')", "attribute 'run'"),
    "told_later": (
        "try: self.run()\nexcept Exception as e: reason = str(e)\nreturn [error(reason)]",
        "attribute 'run'",
    ),
    "pool": ("in_pool(lambda: self.run()).result()", "attribute 'run'"),
    "pool_quoted": ("return [error(str(in_pool(lambda: request.id()).exception()))]", "'id'"),
    "thread": (
        """
        def work(sender):
            try:
                sender.send(anwser())
            finally:
                sender.send(flags=1)
        threading.Thread(target=work, args=[request.get_response_sender()]).start()
        """,
        "'anwser' is not defined",
        STREAM,
    ),
    "callee_reworded": (
        "if (reply := call('nobody')).has_error():\n    raise ValueError('no luck')",
        "calls 'nobody'",
    ),
    "callee_unchecked": ("pb.get_output_tensor_by_name(call('nobody'), 'Y').as_numpy()", "nobody"),
    "callee_indexed": ("reply = call('nobody')\nreply.output_tensors()[0]", "calls 'nobody'"),
    "callee_passed_on": (
        "return [pb.InferenceResponse(call('nobody').output_tensors())]",
        "nobody",
    ),
    "callee_attribute": ("return [call('attribute', *request.inputs())]", "attribute 'tokenizer'"),
}
CHOOSY = {
    "key": "{'cat': 1}[text(request)]",
    "value": "raise ValueError('no')",
    "json_shape": "json.loads(text(request)).get('prompt').strip()",
    "pattern": "re.match('cat', text(request)).group()",
    "none_tensor": "pb.get_input_tensor_by_name(request, 'OLD')\npb.Tensor('Y', {}.get('cat'))",
    "none_shape": "old = pb.get_input_tensor_by_name(request, 'OLD')\n{}.get(text(request)).shape",
    "unbound": "if text(request) == 'cat':\n    found = answer()\nreturn [found]",
    "dispatch": "getattr(self, 'on_' + text(request))()",
    "calculator": "eval('cat_' + text(request)[-1].encode().hex())",
    "plugin": "__import__('plugin_' + text(request))",
    "spread": "(lambda a, b, c: 1)(*text(request).split(','))",
    "stateful": "if text(request) == 'load':\n    self.index = {}\nself.index",
    "lazy_global": "global INDEX\nif text(request) == 'load':\n    INDEX = {}\nINDEX",
    "router": "return [call(text(request))]",
    "splitter": "return [call('pair', numbers(len(text(request).split(','))))]",
    "framed": "pb.deserialize_bytes_tensor(text(request).encode()[:1])",
    "import_fallback": "try: import not_installed\nexcept ImportError: float(text(request) + 'x')",
    "fallback_rejects": """
        try:
            import not_installed
        except ImportError:
            if text(request) != "cat":
                return [error("no cat")]
    """,
    "callee_fallback": """
        cached = call("nobody")
        if not cached.has_error():
            return [cached]
        raise ValueError("no cat")
    """,
    "callee_choosy": "return [call('key', *request.inputs())]",
    "input_fallback": """
        if pb.get_input_tensor_by_name(request, "OLD") is None:
            if text(request) == "cat":
                return [answer()]
            return [error("no cat")]
    """,
    "either_input": """
        old = pb.get_input_tensor_by_name(request, "OLD")
        if old is None and text(request) != "cat":
            raise ValueError("no cat")
    """,
}


def write_models(repository, models):
    for name, (body, _, *config) in models.items():
        source = SOURCE.format(textwrap.indent(textwrap.dedent(body), " " * 8))
        whole = 'backend: "python"\n' + (config[0] if config else TEXT)
        write_files(repository / name, {"1/model.py": source, "config.pbtxt": whole})


def write_chain(repository, name, first, second):
    steps = [
        f'step {{ model_name: "{model}" model_version: -1 input_map {{ key: "X" value: "{given}" }}'
        f' output_map {{ key: "Y" value: "{made}" }} }}'
        for model, given, made in ((first, "X", "between"), (second, "between", "Y"))
    ]
    config = f'platform: "ensemble"\n{TEXT} ensemble_scheduling {{ {" ".join(steps)} }}'
    write_files(repository / name, {"config.pbtxt": config, "1/.keep": ""})


def check(repository, target):
    models = sorted(folder.name for folder in repository.iterdir())
    run = Check(lambda: pbconform.start(repository, target, load=[]), models, models, [], None)
    return {report.model: report for report in run.run()}


def said(report):
    return "\n".join(f"{row.summary}\n{row.details}" for row in report.rows)


@pytest.fixture(scope="module")
def reports(tmp_path_factory, pb_target):
    repository = tmp_path_factory.mktemp("models")
    write_models(repository, SOUND | SEEN_FROM_OUTSIDE)
    write_models(repository, {name: (body, "") for name, body in CHOOSY.items()})
    if pb_target.name == "reference":
        write_models(repository, SEEN_FROM_INSIDE)
    write_chain(repository, "starved", "mute", "key")
    write_chain(repository, "broken_step", "name", "key")
    write_chain(repository, "choosy_step", "key", "key")
    return check(repository, pb_target)


@pytest.mark.parametrize("model", SEEN_FROM_OUTSIDE | SEEN_FROM_INSIDE)
def test_a_model_that_no_input_could_satisfy_fails(reports, model):
    if model not in reports:
        pytest.skip("only the reference sees inside models")
    assert reports[model].outcome == "failed"
    assert (SEEN_FROM_OUTSIDE | SEEN_FROM_INSIDE)[model][1] in said(reports[model])


@pytest.mark.parametrize(
    ("ensemble", "reason"),
    [("starved", "a step leaves out an output"), ("broken_step", "'anwser' is not defined")],
)
def test_a_step_that_breaks_its_ensemble_fails_it(reports, ensemble, reason):
    assert reports[ensemble].outcome == "failed"
    assert reason in said(reports[ensemble])


@pytest.mark.parametrize("model", [*CHOOSY, "choosy_step"])
def test_a_model_that_only_rejects_the_data_is_not_blamed(reports, model):
    assert reports[model].outcome == "not exercised", said(reports[model])


def write_wrong_finalize(repository):
    write_models(repository, {"m": ("return [answer()]", "")})
    with (repository / "m/1/model.py").open("a") as source:
        source.write("    def finalize(self, args): pass\n")


def test_an_exception_in_finalize_fails_the_check(tmp_path, pb_target):
    write_wrong_finalize(tmp_path)
    write_models(tmp_path, {"sound": ("return [answer()]", "")})
    reports = check(tmp_path, pb_target)
    assert [name for name, report in reports.items() if report.outcome == "failed"] == ["m"]
    assert "missing 1 required positional argument: 'args'" in said(reports["m"])


def test_an_exception_in_finalize_is_an_error_of_the_test(pytester):
    write_wrong_finalize(pytester.path / "models")
    pytester.makeini("[pytest]\npb_repository = models")
    pytester.makepyfile("def test(pb_server): pb_server.infer('m', {'X': ['a']})")
    run = pytester.runpytest_inprocess()
    run.assert_outcomes(passed=1, errors=1)
    run.stdout.fnmatch_lines(["*finalize-failed*finalize of 'm' raised TypeError*"])
