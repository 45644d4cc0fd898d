"""What the results of a run say about its target."""

from pbconform.protocol.release_table import RELEASES
from pbconform.protocol.releases import has_been_run
from pbconform.protocol.versions import show_release, show_version
from pbconform.report.baseline import Baseline
from pbconform.report.results_file import TargetRecord
from pbconform.targets.interface import Target


def has_own_backend(target: Target) -> bool:
    return not target.build and target.backend_version == target.server_version


def is_as_it_was_run(target: Target) -> bool:
    """Whether the bundled baseline was made from this very server, backend and device."""
    return has_own_backend(target) and not _is_inferred(target)


def _is_inferred(target: Target) -> bool:
    is_triton = target.baseline_name == "triton"
    return is_triton and not has_been_run(target.server_version, target.device)


def target_record(target: Target, baseline: Baseline | None, is_given: bool) -> TargetRecord:
    notes = []
    if _is_inferred(target) and not is_given:
        run = [f"{row.version} ({row.tag})" for row in RELEASES if target.device in row.run_on]
        on = " on a GPU" * (target.device != "cpu")
        notes.append(
            f"The known failures of Triton {show_release(target.server_version)}{on} are inferred "
            f"from its source and from runs on {', '.join(run)}."
        )
    notes.append(target.unlike_container())
    return TargetRecord(
        target.name,
        show_version(target.server_version),
        show_version(target.backend_version),
        sorted(target.capabilities),
        baseline.path.name if baseline else None,
        target.device,
        build_path=target.build.path if target.build else "",
        build_sha256=target.build.sha256 if target.build else "",
        stubs=str(target.stub_packages or ""),
        notes=list(filter(None, notes)),
    )
