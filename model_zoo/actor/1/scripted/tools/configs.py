"""Tools for configs and for the files of a load request."""

import json
import operator

TOOLS = {"set_key": operator.setitem, "to_json": json.dumps, "to_bytes": str.encode}
