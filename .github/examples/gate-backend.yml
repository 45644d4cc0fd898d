# Gates a change to Triton's Python backend: runs pbconform's matrix on your build inside a real
# server, and fails unless every shard ran and passed. It builds nothing itself.
#
# 1. Copy this file into .github/workflows/ of the backend's repository.
# 2. Set the repository variable PBCONFORM to what pip should install, such as git+<url>@<commit>.
# 3. In the job that builds the backend, upload the folder that holds libtriton_python.so,
#    triton_python_backend_stub and triton_python_backend_utils.py as an artifact.
# 4. Call this workflow after that job, and make its `verdict` a required check:
#
#      conformance:
#        needs: build
#        uses: ./.github/workflows/gate-backend.yml
#        with: {artifact: python-backend, image: <Triton's container image>}
#
# The build is excused the known defects of the newest upstream backend, and nothing else.
name: Conformance

on:
  workflow_call:
    inputs:
      artifact:
        description: The artifact that holds the built backend
        type: string
        required: true
      image:
        description: The Triton container that the backend was built for, with its tag
        type: string
        required: true
      runner:
        description: A runner with Docker, and with the disk space for that container
        type: string
        default: ubuntu-24.04

permissions:
  contents: read

env:
  PBCONFORM: ${{ vars.PBCONFORM }}

jobs:
  shard:
    runs-on: ${{ inputs.runner }}
    container:
      image: ${{ inputs.image }}
      options: --shm-size=2g
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3]
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: ${{ inputs.artifact }}
          path: python-backend
      - name: Run the matrix
        run: |
          # The container's own NumPy is 1.x, and the stubs should keep it.
          pip install "$PBCONFORM" pytest-xdist "numpy<2"
          pbconform run -q -n 4 --pb-target triton --pb-backend-dir python-backend \
            --pb-shard ${{ matrix.shard }}/${{ strategy.job-total }} --pb-report shard
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: shard/results.json

  verdict:
    needs: shard
    # A required check that is skipped counts as passed, so this one always runs.
    if: always()
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
      - name: Merge the shards
        run: |
          pip install "$PBCONFORM"
          pbconform report shard-* -o report --check
      - if: ${{ !cancelled() && hashFiles('report/summary.md') != '' }}
        run: cat report/summary.md >> "$GITHUB_STEP_SUMMARY"
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: report
          path: report
