"""A short run of `reliability/shuffled.py`."""

import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "reliability/shuffled.py"

# The second passes only on a server that the first has not used.
CASES = """
cases:
  - {id: uses, steps: [{infer: add_sub, inputs: {INPUT0: [1, 2, 3, 4], INPUT1: [1, 1, 1, 1]}}]}
  - {id: counts, steps: [{statistics: add_sub, expect: {has: {inference_count: 0}}}]}
"""


def test_a_case_that_depends_on_the_order_fails_in_one_run_whose_output_is_kept(tmp_path):
    (cases := tmp_path / "order.cases.yaml").write_text(CASES)
    options = ["--runs=2", "--seed=0", "--workers=0", "--burners=1", f"--keep={tmp_path}"]
    done = subprocess.run(
        [sys.executable, SCRIPT, *options, "--", cases], capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 1
    assert "1 x counts\n1 of 2 runs passed" in done.stdout
    assert [log.name for log in tmp_path.glob("*.log")] == ["seed-0.log"]
