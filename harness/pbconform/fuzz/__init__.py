"""Differential fuzzing: it runs the same generated programs on two targets, and compares them.

A program is a case whose steps do not yet say what they expect. `programs` draws the client's
steps, `scripts` and `callers` what the models do, and `values` the data. `player` runs a program on
one target, `campaign` compares and shrinks, and `case_text` writes the outcome as a case file.
"""
