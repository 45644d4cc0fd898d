"""Tries out a model repository that has no tests, for `pbconform check`.

`run` loads the models and gathers a report on each. `probes` sends one model the requests of
`samples`, which are the user's or made up. `blame` decides whether an error is the model's fault,
and reads the model's code through `sources` where the error's text alone does not say.
"""
