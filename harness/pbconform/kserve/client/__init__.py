"""Clients that send exactly what they are given, to any KServe server.

Cases must be able to send invalid requests, some of which `tritonclient` would refuse or repair
before the server saw them.
"""
