"""Self-contained HTML pages: no scripts, nothing fetched, and users' text escaped."""

import base64
import io
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from glaucolab import __version__
from glaucolab.data.images import read_image

_TEMPLATES = Environment(
    loader=PackageLoader("glaucolab.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(template_name: str, **context: object) -> str:
    return _TEMPLATES.get_template(template_name).render(version=__version__, **context)


def thumbnail(path: Path, size: int = 256) -> str:
    """A small upright copy of an image, with none of its metadata, for an `src` attribute."""
    image, encoded = Image.fromarray(read_image(path, at_least=size)), io.BytesIO()
    image.thumbnail((size, size))
    image.save(encoded, "JPEG", quality=85)
    return data_uri(encoded.getvalue(), "image/jpeg")


def data_uri(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
