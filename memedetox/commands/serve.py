from memedetox.startup import ensure_bundle, load_settings
from memedetox.web.settings import ServerSettings
from moderation.operations.logs import run_and_exit
from moderation.settings import ModerationSettings


def serve() -> None:
    """Answer HTTP, with no broker: our own API, OpenAI's, Perspective's, and a page to try posts on."""
    from memedetox.web.server import reserve_port, run_server

    moderation, settings = load_settings(ModerationSettings), load_settings(ServerSettings)
    reserved = reserve_port(settings)
    run_and_exit(run_server(reserved, ensure_bundle(moderation), moderation, settings), settings.log_level)
