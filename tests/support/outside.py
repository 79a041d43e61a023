import os

_PREFIXES = ("STANCHION_", "TEMPORAL_", "OPENAI_", "ANTHROPIC_")


def forget_outside_settings():
    """A developer's own settings must not send the tests to a real database, cluster or model."""
    for name in list(os.environ):
        if name.startswith(_PREFIXES) and name != "STANCHION_TEMPORAL_BIN":
            del os.environ[name]
    os.environ["TEMPORAL_CONFIG_FILE"] = os.devnull
