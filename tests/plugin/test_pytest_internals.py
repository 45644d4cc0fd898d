"""The plugin's uses of what pytest and xdist do not promise. A release that ends one fails here."""

import sys


def test_a_worker_finds_its_channel_to_the_controller(pytester):
    pytester.makepyfile("""
        from pbconform.plugin.workers import controller_channel

        def test(pytestconfig):
            channel = controller_channel(pytestconfig)
            assert not channel.isclosed()
            assert callable(channel.waitclose)
    """)
    pytester.runpytest_subprocess("-n", "1", timeout=120).assert_outcomes(passed=1)


def test_a_worker_gets_the_arguments_that_we_rewrote(pytester):
    pytester.makeconftest("""
        from pbconform.plugin.scale import make_arguments_portable

        def pytest_configure(config):
            if not hasattr(config, "workerinput"):
                make_arguments_portable(config, ["--tb"])
    """)
    pytester.makepyfile("""
        def test(pytestconfig):
            assert "--tb=short" in pytestconfig.invocation_params.args
    """)
    run = pytester.runpytest_subprocess("-n", "1", "--tb", "short", timeout=120)
    run.assert_outcomes(passed=1)


def test_a_debugger_gets_the_streams_past_the_capture(pytester):
    pytester.makepyfile("""
        import os
        from pbconform.system import caller

        def test():
            with caller.uncaptured():
                os.write(1, b"read " + os.read(0, 5) + b"\\n")
            os.write(1, b"captured again\\n")
    """)
    run = pytester.run(sys.executable, "-m", "pytest", stdin=b"typed", timeout=120)
    run.assert_outcomes(passed=1)
    assert "read typed" in run.stdout.str()
    assert "captured again" not in run.stdout.str()
