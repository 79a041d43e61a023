"""Temporal's own settings: its TEMPORAL_* variables and its profile file."""

from temporalio.envconfig import ClientConfig, ClientConnectConfig

from stanchion.domain.errors import Invalid


def load_temporal_config() -> ClientConnectConfig:
    try:
        return ClientConfig.load_client_connect_config()
    except (RuntimeError, OSError) as error:
        raise Invalid(
            "invalid_setting", f"Cannot load Temporal's settings: {error}. Check the TEMPORAL_* variables."
        ) from error
