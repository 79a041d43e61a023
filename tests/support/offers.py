from stanchion.app import registry_of
from stanchion.domain.releases import Offer


def offer_of(app):
    """The app's tools and servers, for a definition to be compiled against with no store."""
    registry = registry_of(app)
    return Offer(
        tools={name: tool.declaration for name, tool in registry.tools.items()},
        hooks={},
        servers={name: server.declaration for name, server in registry.servers.items()},
        skills={},
        agents=frozenset({"reviewer"}),
        check_model=lambda _: None,
        max_run_seconds=10**6,
    )
