"""Tools that show what a scheduler put into a request."""


def input_arrays(request):
    return {tensor.name(): tensor.as_numpy() for tensor in request.inputs()}


def first_elements(request, *names):
    arrays = input_arrays(request)
    return [arrays[name].ravel().tolist()[0] for name in names]


TOOLS = {"first_elements": first_elements, "input_arrays": input_arrays}
