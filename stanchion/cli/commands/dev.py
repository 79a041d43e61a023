"""`stanchion dev`: the embedded stack, kept running on the app as it was last saved."""

import gc

from stanchion.cli.app_source import AppSource
from stanchion.cli.configuration import load_settings
from stanchion.cli.display.output import show
from stanchion.cli.display.server_log import start_plain_log
from stanchion.domain.errors import Conflict
from stanchion.stack.data_folder import Dev, announcing, dev_or_sole_use
from stanchion.stack.embedded import Stack, running_stack


async def dev(app_reference: str | None, port: int | None, *, worker: bool) -> int:
    settings = load_settings()
    start_plain_log()
    source = AppSource(app_reference)
    app = source.load()
    async with dev_or_sole_use(settings.data) as other:
        if other:
            raise Conflict(
                "dev_running",
                f"`stanchion dev` already runs on {settings.data}, at {other.url}. "
                "Use it, stop it, or set STANCHION_DATA to another folder.",
            )
        async with running_stack(app, settings, port=port, worker=False) as stack:
            # Imported here, since the stack imports the store while Temporal starts.
            from stanchion.cli.reloading import Reloader

            announced = Dev(stack.url, stack.token, stack.temporal_address, stack.temporal_ui)
            async with Reloader(source, stack.runtime, worker=worker) as reloader:
                with announcing(settings.data, announced):
                    await _show_links(stack)
                    gc.freeze()  # As `forever` does for the other servers.
                    await reloader.follow()


async def _show_links(stack: Stack) -> None:
    from stanchion.stack.admin_token import sign_in_codes

    settings = stack.runtime.settings
    admin, reviewer = await stack.runtime.database.write(sign_in_codes)
    links = {
        "Admin": f"{stack.url}/#code={admin}",
        "Reviewer": f"{stack.url}/#code={reviewer}",
        "API": stack.url,
        "OpenAPI": f"{stack.url}/openapi.json",
        "Temporal": stack.temporal_address,
        "Temporal UI": stack.temporal_ui,
        "Model": "offline (rules, not a language model)" if settings.model == "offline" else settings.model,
        "Token": f"in {settings.data / 'dev.json'}",
    }
    table = "\n".join(f"  {name:<12} {value}" for name, value in links.items() if value)
    show(f"Stanchion is ready. Ctrl-C stops it. Each console link signs in once.\n\n{table}\n")
