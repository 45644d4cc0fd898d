"""`check` fails a model that no input could satisfy, and never one that only rejects the data."""

import os
import re
import textwrap

import pytest
from repositories import write_files

import pbconform
from pbconform.check.run import Check

SOURCE = """\
import json, re, threading, types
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
FLOATS = 'input { name: "N" data_type: TYPE_FP16 dims: [3] }\n' + OUTPUT
STREAM = TEXT + "model_transaction_policy { decoupled: true }"
SOUND = {
    "pair": ("return [answer()]", "", PAIR),
    "detector": ("return [answer() if text(request) == 'cat' else pb.InferenceResponse()]", ""),
    "forgetful": ("return [answer()]", "", TEXT + OUTPUT.replace('"Y"', '"Z"')),
}

# Each has the body of `execute`, a part of what `check` must say, and perhaps a config. In a body,
# a line `# class`, `# module` or `# helper.py` begins code that goes there.
SEEN_FROM_OUTSIDE = {
    "name": ("return [anwser()]", "name 'anwser' is not defined"),
    "attribute": ("self.tokenizer(request)", "no attribute 'tokenizer'"),
    "lazy_import": ("import not_installed", "No module named 'not_installed'"),
    "guarded_import": (
        "if not text(request):\n    return [pb.InferenceResponse(error=pb.TritonError('empty'))]\n"
        "import not_installed",
        "No module named 'not_installed'",
    ),
    "removed_alias": ("np.float", "has no attribute 'float'"),
    "pb_name": ("pb.get_input(request)", "has no attribute 'get_input'"),
    "no_list": ("return answer()", "Expected a list in the execute return"),
    "no_response": ("return [1]", "Expected an 'InferenceResponse' object"),
    "no_callee": ("return [call('nobody')]", "calls 'nobody', which does not exist"),
    "callee_input": ("return [call('pair', numbers(2, name='M'))]", "inference input 'M'"),
    "callee_dtype": ("return [call('pair', numbers(2, dtype=float))]", "data-type is 'FP64'"),
    "callee_rank": ("return [call('pair', numbers(1, 2))]", "2 dimension(s), not 1"),
    "callee_size": ("return [call('pair', numbers(3))]", "Expected [2], got [3]", PAIR),
    "callee_behind_json": ("json.loads(text(request)).get('a')\nreturn [call('nobody')]", "nobody"),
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
    "callees_checked": (
        "replies = [call('nobody')]\nif any(r.has_error() for r in replies):\n    raise OSError",
        "calls 'nobody'",
    ),
    "input_asserted": (
        "given = pb.get_input_tensor_by_name(request, 'x')\nassert given is not None",
        "has no input 'x'",
    ),
    "config_attribute": (
        "self.config.name\n# class\ndef initialize(self, args): self.config = dict(args)",
        "'dict' object has no attribute 'name'",
    ),
    "set_up_by_name": (
        """
        self.treshold
        # class
        def initialize(self, args): self.configure("threshold")
        def configure(self, name): setattr(self, name, 1)
        """,
        "no attribute 'treshold'",
    ),
    "never_set_up": ("self.k\n# class\ndef initialise(self, args): self.k = 1", "attribute 'k'"),
    "helper_method": (
        """
        __import__("helper").Pipeline().run()
        # helper.py
        class Pipeline:
            def run(self): self.preproces()
        """,
        "no attribute 'preproces' at helper.py line 3",
    ),
    "module_is_none": (
        "sox.load()\n# module\ntry: import not_installed as sox\nexcept ImportError: sox = None",
        "no attribute 'load'",
    ),
    "import_flag": (
        """
        if not HAS_IT:
            raise RuntimeError("install it")
        # module
        try: import not_installed; HAS_IT = True
        except ImportError: HAS_IT = False
        """,
        "HAS_IT is False",
    ),
    "logged": (
        "try: anwser()\nexcept Exception: pb.Logger.log_error('oh')\nreturn [error('failed')]",
        "'anwser' is not defined",
    ),
    "kept": (
        """
        try: anwser()
        except Exception as e: failure = e
        if failure is not None:
            return [error("failed")]
        """,
        "'anwser' is not defined",
    ),
    "answered_empty": (
        "try: self.run()\nexcept Exception: return [pb.InferenceResponse([])]",
        "attribute 'run'",
    ),
    "stream_empty": (
        """
        sender = request.get_response_sender()
        try:
            for _ in self.generator.stream(): sender.send(answer())
        except Exception as e:
            pb.Logger.log_error(str(e))
        sender.send(flags=1)
        """,
        "attribute 'generator'",
        STREAM,
    ),
    "stream_cut_short": (
        """
        sender = request.get_response_sender()
        try:
            sender.send(answer()); sender.send(self.decod())
        except Exception as e:
            pb.Logger.log_error(str(e))
        finally:
            sender.send(flags=1)
        """,
        "attribute 'decod'",
        STREAM,
    ),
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
    "splitter": "return [call('pair', numbers(len(text(request).split(';'))))]",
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
    "unparsed": """
        body = text(request).encode()
        try: body = __import__("pickle").loads(body[:0])
        except EOFError: pass
        body.get("x")
    """,
    "namespace": """
        self.body = json.loads(text(request), object_hook=lambda d: types.SimpleNamespace(**d))
        self.body.temperature
    """,
    "namespace_updated": """
        self.options.__dict__.update(json.loads(text(request)))
        self.options.temperature
        # class
        def initialize(self, args): self.options = types.SimpleNamespace()
    """,
    "spread_in_pool": """
        from concurrent.futures import ThreadPoolExecutor
        ThreadPoolExecutor(1).submit(call, **json.loads(text(request))).result()
    """,
    "spread_in_thread": """
        import asyncio
        asyncio.run(asyncio.to_thread(call, **json.loads(text(request))))
    """,
    "chosen_function": "{'cat': len}.get(text(request), answer)(requests)",
    "default_callee": "return [call(text(request)[4:] if 'use:' in text(request) else 'unknown')]",
    "parameter_callee": "return [call(json.loads(request.parameters()).get('adapter', 'none'))]",
    "parameter_function": "getattr(np, json.loads(request.parameters()).get('op', 'none'))",
    "nothing_detected": """
        found = pb.get_output_tensor_by_name(call("detector", *request.inputs()), "Y")
        if found is None:
            return [error("no cat")]
    """,
    "fitted_elsewhere": """
        if text(request) == "fit":
            self.scaler.fit()
        self.scaler.mean
        # class
        def initialize(self, args): self.scaler = __import__("helper").Scaler()
        # helper.py
        class Scaler:
            def fit(self): self.mean = 1
    """,
    "loaded_in_background": """
        self.engine.run()
        # class
        def initialize(self, args):
            self.engine, self.loader = None, threading.Timer(600, self.load)
        def load(self): self.engine = self
    """,
    "optional_import": """
        if text(request) == "cat":
            return [answer()]
        try: import not_installed
        except ImportError: raise ValueError("only cats in this build")
    """,
    "import_in_branch": "if text(request) != 'cat':\n    import not_installed",
    "import_quoted": """
        try: import not_installed
        except ImportError as e: note = f" (slow path: {e})"
        raise ValueError("no cat" + note)
    """,
    "fallback_logged": """
        try: self.fast()
        except Exception: pb.Logger.log_warn("slow path")
        raise ValueError("no cat")
    """,
    "empty_sum": "pb.Tensor('Y', sum(np.ones(1) for w in text(request).split() if w == 'cat'))",
    "unrelated_miss": """
        mask, image = pb.get_input_tensor_by_name(request, "MASK"), {}.get(text(request))
        print(image[0], mask)
    """,
    "unrelated_test": """
        mask = pb.get_input_tensor_by_name(request, "MASK")
        if (text(request), mask) != ("cat", None):
            raise ValueError("no cat")
    """,
    "unrelated_call": "cached = call('nobody')\n{}[text(request)] if cached.has_error() else 0",
    "nothing_found": "call('nobody')\nreturn [pb.InferenceResponse([])]",
}
# A constant array would fail each of these, whatever the constant.
NEED_VARIETY = {
    "distinct": "return [call('pair', pb.Tensor('N', np.unique(request.inputs()[0].as_numpy())))]",
    "best": """
        n = request.inputs()[0].as_numpy()
        return [call("pair", numbers(2 * sum(n == max(n))))]
    """,
}


def write_models(repository, models):
    for name, (body, _, *config) in models.items():
        body, *rest = re.split(r"\n# (class|module|helper.py)(?=\n)", textwrap.dedent(body))
        parts = dict(zip(rest[::2], rest[1::2], strict=True))
        source = SOURCE.format(textwrap.indent(body, " " * 8))
        source += textwrap.indent(parts.get("class", ""), " " * 4) + parts.get("module", "")
        whole = 'backend: "python"\n' + (config[0] if config else TEXT)
        files = {"1/model.py": source, "1/helper.py": parts.get("helper.py", "")}
        write_files(repository / name, {**files, "config.pbtxt": whole})


def write_chain(repository, name, first, second, passed="Y"):
    steps = [
        f'step {{ model_name: "{model}" model_version: -1 input_map {{ key: "X" value: "{given}" }}'
        f' output_map {{ key: "{output}" value: "{made}" }} }}'
        for model, given, output, made in (
            (first, "X", passed, "between"),
            (second, "between", "Y", "Y"),
        )
    ]
    config = f'platform: "ensemble"\n{TEXT} ensemble_scheduling {{ {" ".join(steps)} }}'
    write_files(repository / name, {"config.pbtxt": config, "1/.keep": ""})


def check(repository, target, allowed=()):
    models = sorted(folder.name for folder in repository.iterdir())
    run = Check(
        lambda: pbconform.start(repository, target, load=[], allow=allowed),
        repository,
        models,
        models,
        [],
        None,
        allowed,
    )
    return {report.model: report for report in run.run()}


def said(report):
    return "\n".join(f"{row.summary}\n{row.details}" for row in report.rows)


@pytest.fixture(scope="module")
def reports(tmp_path_factory, pb_target):
    repository = tmp_path_factory.mktemp("models")
    write_models(repository, SOUND | SEEN_FROM_OUTSIDE)
    write_models(repository, {name: (body, "") for name, body in CHOOSY.items()})
    write_models(repository, {name: (body, "", PAIR) for name, body in NEED_VARIETY.items()})
    thresholded = "return [call('pair', numbers(sum(request.inputs()[0].as_numpy() < 1000)))]"
    write_models(repository, {"thresholded": (thresholded, "", FLOATS)})
    if pb_target.name == "reference":
        write_models(repository, SEEN_FROM_INSIDE)
    # Without the helpers that could pass on a callee's outputs, or give a tensor any name.
    forgetful = repository / "forgetful/1/model.py"
    forgetful.write_text(
        re.sub(r"def call.*(?=def in_pool)", "", forgetful.read_text(), flags=re.S)
    )
    write_chain(repository, "starved", "forgetful", "key", passed="Z")
    write_chain(repository, "filtered", "detector", "key")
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


@pytest.mark.parametrize("model", [*CHOOSY, "choosy_step", "filtered", "detector"])
def test_a_model_that_only_rejects_the_data_is_not_blamed(reports, model):
    assert reports[model].outcome == "not exercised", said(reports[model])


@pytest.mark.parametrize("model", [*NEED_VARIETY, "thresholded"])
def test_numbers_that_differ_are_tried_too(reports, model):
    assert reports[model].outcome == "ok", said(reports[model])


def test_a_late_mistake_of_a_thread_fails_its_own_model_and_no_other(tmp_path):
    # The second model's request sets the first one's thread going, and waits for its end.
    audit = f"""
        def later():
            worker = threading.Thread(target=lambda: uplaod())
            open("{tmp_path}/go").read(), worker.start(), worker.join()
            open("{tmp_path}/done", "w").close()
        if not vars(self):
            self.audit = threading.Thread(target=later, daemon=True).start()
        return [answer()]
    """
    innocent = f"""
        if not vars(self):
            self.done = open("{tmp_path}/go", "w").close(), open("{tmp_path}/done").read()
        raise ValueError("no cat")
    """
    os.mkfifo(tmp_path / "go")
    os.mkfifo(tmp_path / "done")
    write_models(tmp_path / "models", {"audit": (audit, ""), "innocent": (innocent, "")})
    reports = check(tmp_path / "models", "reference")
    assert [report.outcome for report in reports.values()] == ["failed", "not exercised"]
    assert "'uplaod' is not defined" in said(reports["audit"])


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


def test_an_exception_in_finalize_can_be_allowed(tmp_path, pb_target):
    write_wrong_finalize(tmp_path)
    assert check(tmp_path, pb_target, ["finalize-failed"])["m"].outcome == "ok"


def test_an_exception_in_finalize_is_an_error_of_the_test(pytester):
    write_wrong_finalize(pytester.path / "models")
    pytester.makeini("[pytest]\npb_repository = models")
    pytester.makepyfile("def test(pb_server): pb_server.infer('m', {'X': ['a']})")
    run = pytester.runpytest_inprocess()
    run.assert_outcomes(passed=1, errors=1)
    run.stdout.fnmatch_lines(["*finalize-failed*finalize of 'm' raised TypeError*"])
