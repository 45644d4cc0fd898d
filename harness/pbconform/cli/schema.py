"""Print the JSON Schema of case files, for an editor. The steps of installed plugins are in it."""

import json

from pbconform.cases.json_schema import case_file_schema, schema_of
from pbconform.cli import new_parser, show
from pbconform.hooks import PluginError
from pbconform.report.baseline import BaselineFile
from pbconform.report.results_file import Results

_PLAIN = {"baseline": BaselineFile, "results": Results}


def main(arguments: list[str]) -> int:
    parser = new_parser("schema", __doc__)
    kinds = ["cases", *_PLAIN]
    parser.add_argument("file", nargs="?", default="cases", choices=kinds, help="default: cases")
    file = parser.parse_args(arguments).file
    try:
        schema = schema_of(_PLAIN[file])[0] if file in _PLAIN else case_file_schema()
    except PluginError as error:
        parser.exit(2, f"{parser.prog}: {error}\n")
    show([json.dumps(schema, indent=2)])
    return 0
