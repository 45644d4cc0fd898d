"""Tools that look at modules and classes."""


def throw(kind, text):
    raise kind(text)


TOOLS = {
    "bases": lambda kind: list(kind.__bases__),
    "present": lambda owner, names: [name for name in names if hasattr(owner, name)],
    "throw": throw,
}
