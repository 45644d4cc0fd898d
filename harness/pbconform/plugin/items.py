"""The pytest nodes for a case file and for a case."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from pbconform.cases.loading import Case, for_device, load_cases
from pbconform.cases.requirements import requirements
from pbconform.hooks import PluginError
from pbconform.plugin.gate import current_gate, shown
from pbconform.plugin.settings import ini_repository, with_ini
from pbconform.plugin.target import current_target
from pbconform.text.yaml_files import Mistake


class CaseFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        current_gate(self.config)
        cases = load_cases(self.path, ini_repository(self.config))
        for case in for_device(cases, current_target(self.config).device):
            item = CaseItem.from_parent(self, name=case.id, case=with_ini(self.config, case))
            for family in sorted({requirements()[name].family for name in case.spec.covers}):
                item.add_marker(family)
            item.user_properties += [("requirement", name) for name in case.spec.covers]
            if case.spec.soak:
                item.add_marker("soak")
            yield item

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        if isinstance(mistake := excinfo.value, Mistake):
            return f"{shown(self.config, self.path)}:{mistake.line}: {mistake.text}"
        if isinstance(excinfo.value, PluginError | pytest.UsageError):
            return str(excinfo.value)
        return super().repr_failure(excinfo)


class CaseItem(pytest.Item):
    def __init__(self, *, case: Case, **keywords: Any) -> None:
        super().__init__(**keywords)
        self.case = case

    def runtest(self) -> None:
        # The outcome reaches pytest through the report, in Gate.pytest_runtest_makereport.
        current_gate(self.config).run_case(self, self.case)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, self.case.line - 1, self.case.id
