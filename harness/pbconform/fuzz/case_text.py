"""Writes a case as YAML that `yaml_files` reads back unchanged."""

import re

import yaml

from pbconform.fuzz.values import Node


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _represent_text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    # PyYAML quotes by the rules of YAML 1.1, which would let `1e3` come back as a number.
    plain = re.fullmatch(r"(?!(?i:null|true|false)$)[A-Za-z][\w ./-]*", text, re.ASCII)
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, None if plain else '"')


_Dumper.add_representer(str, _represent_text)


def case_text(case: Node) -> str:
    document = {"kind": "conformance", "cases": [case]}
    return yaml.dump(document, Dumper=_Dumper, default_flow_style=None, sort_keys=False, width=100)
