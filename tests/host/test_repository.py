"""What the reference does with configs, uploads and ensembles beyond what Triton can confirm."""

import shutil
import tempfile

import pytest

import pbconform
from pbconform.modelconfig import parse_config_text
from pbconform.protocol.errors import StatusError

ENSEMBLE = """
platform: "ensemble"
input { name: "X" data_type: TYPE_INT32 dims: -1 }
output { name: "Y" data_type: TYPE_INT32 dims: -1 }
ensemble_scheduling {
  step {
    model_name: "STEP" model_version: -1
    input_map { key: "X" value: "X" } output_map { key: "Y" value: "Y" }
  }
}
"""


def write_ensemble(repository, name, step):
    (repository / name / "1").mkdir(parents=True)
    (repository / name / "config.pbtxt").write_text(ENSEMBLE.replace("STEP", step))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('name: "m"'.encode("utf-8-sig"), ":1:1 : .*byte order mark"),
        ('name: "m"'.encode("utf-16"), ":1:1 : .*byte order mark"),
        ('\nname:\xa0"m"'.encode(), r":2:6 : .*U\+00A0"),
        ('\nname: "café"'.encode("latin-1"), ":2:7 : .*not UTF-8"),
        (rb'name: "C:\dir"', ":1:7 : Invalid escape"),
        (b"max_batch_size: 0b11", ":1:17 : 0b11 is not a number"),
    ],
)
def test_a_refused_config_names_the_file_line_and_cause(tmp_path, text, cause):
    (tmp_path / "config.pbtxt").write_bytes(text)
    with pytest.raises(StatusError, match=f"config.pbtxt{cause}"):
        parse_config_text(tmp_path / "config.pbtxt")


def test_a_comment_may_be_in_any_encoding(tmp_path):
    (tmp_path / "config.pbtxt").write_bytes('# café "\ninput { dims: - 1 }'.encode("latin-1"))
    config = parse_config_text(tmp_path / "config.pbtxt")
    assert config.input[0].dims == [-1]


def test_uploads_stay_in_their_folder_and_go_with_the_server(write_model, tmp_path, monkeypatch):
    repository = write_model(
        "loader",
        """
        key = "file:1/model.py" if request.inputs() else "file:../escaped"
        pb_utils.load_model("new", '{"backend": "python"}', {key: open(__file__, "rb").read()})
        return [answer(1)]
        """,
    )
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    with pbconform.start(repository) as server:
        with pytest.raises(pbconform.InferenceError, match="failed to poll"):
            server.infer("loader")
        assert "outside the model directory" in server.logs()
        server.infer("loader", {"X": [1]})
        assert list(temporary.glob("*/1/model.py"))
    assert list(temporary.iterdir()) == []


def test_a_new_version_leaves_the_unchanged_one_running(write_model):
    repository = write_model("m", "return [answer(os.getpid())]", "version_policy { all {} }")
    with pbconform.start(repository) as server:
        first = server.infer("m")["Y"]
        shutil.copytree(repository / "m/1", repository / "m/2")
        server.load("m")
        assert server.infer("m", version=1)["Y"] == first != server.infer("m", version=2)["Y"]
        (repository / "m/helper.py").touch()
        server.load("m")
        assert server.infer("m", version=1)["Y"] != first


def test_ensembles_that_contain_each_other_are_refused(tmp_path):
    write_ensemble(tmp_path, "hen", "egg")
    write_ensemble(tmp_path, "egg", "hen")
    with pytest.raises(pbconform.LoadError, match="circular dependency between ensembles: hen"):
        pbconform.start(tmp_path, load=["hen"])


def test_cancelling_an_ensemble_notes_the_step_that_is_not_told(write_model, tmp_path):
    go = tmp_path / "go"
    repository = write_model(
        "patient",
        f"""
        while not os.path.exists({str(go)!r}):
            time.sleep(0.01)
        return [answer(1)]
        """,
    )
    write_ensemble(repository, "wrapped", "patient")
    with pbconform.start(repository) as server:
        server.stream("wrapped", {"X": [1]}).cancel()
        go.touch()
        (finding,) = server.findings()
    assert (finding.kind, finding.model) == ("cancel-ignored", "wrapped")
    assert "step 'patient'" in finding.message


def test_a_needed_step_that_triton_prunes_is_a_finding(write_model):
    repository = write_model("step", "return [answer(1)]")
    write_ensemble(repository, "chain", "step")
    with open(repository / "chain/config.pbtxt", "r+") as config:
        text = config.read().rstrip().removesuffix("}")
        config.seek(0)
        config.write(
            text
            + """step { model_name: "step" model_version: -1
              input_map { key: "X" value: "Y" } output_map { key: "Y" value: "Z" } } }
            output { name: "Z" data_type: TYPE_INT32 dims: -1 }"""
        )
    with pbconform.start(repository) as server:
        assert list(server.infer("chain", {"X": [1]})) == ["Y", "Z"]
        assert server.findings() == []
        with pytest.raises(pbconform.InferenceError, match="unexpected deadlock"):
            server.infer("chain", {"X": [1]}, outputs=["Z"])
        assert [finding.kind for finding in server.findings()] == ["step-pruned"]
