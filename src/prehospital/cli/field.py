"""The commands that take scores to the scene."""

from pathlib import Path
from typing import Annotated

from typer import Option

from prehospital.cli.options import Models, split_commas


def app(
    out: Annotated[Path, Option("--out", "-o", metavar="DIR", help="Where the page's files go.")],
    model: Models = None,
) -> None:
    """Write the offline field page. Without -m: the verified models that work at the scene."""
    from prehospital.field.selection import named_models, scene_models
    from prehospital.field.site import write_site

    print(write_site(named_models(split_commas(model)) or scene_models(), out))


def serve(
    model: Models = None,
    host: Annotated[str, Option(help="The address to listen on. Beyond loopback it needs a token.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    token_file: Annotated[
        Path | None, Option(metavar="FILE", help="Holds the token that clients must send. Or set PREHOSPITAL_TOKEN.")
    ] = None,
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="A host name by which clients reach the server. Repeatable.")
    ] = None,
) -> None:
    """Serve the HTTP API and the field page. Without -m: the verified models."""
    from prehospital.api import server
    from prehospital.field.selection import named_models

    server.serve(named_models(split_commas(model)), host, port, token_file, allow_host or [])
