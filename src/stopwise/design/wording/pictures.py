"""The pictures that a design's wording shows."""

import base64
import io
import re
from pathlib import PurePosixPath
from urllib.parse import unquote
from xml.etree import ElementTree

from PIL import Image

from stopwise.errors import DesignError
from stopwise.irt.bank import Bank
from stopwise.spelling import spelled

LARGEST_PICTURE = 1_000_000
"""In bytes. A picture is sent with every item that shows it."""
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP")
_SVG = "{http://www.w3.org/2000/svg}"


class Pictures:
    """A bank's pictures, each read and checked once.

    Attributes:
        used: The content of those that were asked for, by their paths within the bank's folder.
    """

    def __init__(self, bank: Bank) -> None:
        self._bank = bank
        self._uris: dict[str, str] = {}
        self.used: dict[str, bytes] = {}

    def uri(self, address: str) -> str:
        """The picture at that address in Markdown, as a data: URI."""
        name = _name(unquote(address))
        if name not in self._uris:
            content = self._bank.pictures.get(name) or self._read(name)
            self._uris[name] = f"data:{_media_type(name, content)};base64,{base64.b64encode(content).decode()}"
            self.used[name] = content
        return self._uris[name]

    def _read(self, name: str) -> bytes:
        folder = self._bank.picture_folder
        if folder is None:
            raise DesignError(f"the bank has no folder in which to find the picture {name}. Use {spelled('pictures')}.")
        try:
            path = (folder / name).resolve()
            if not path.is_relative_to(folder.resolve()):
                raise _outside(name)
            if not path.is_file():
                raise DesignError(f"the picture {name} is not in {folder}.")
            if (size := path.stat().st_size) > LARGEST_PICTURE:
                raise DesignError(f"the picture {name} has {size:,} bytes. Reduce it to {LARGEST_PICTURE:,} or fewer.")
            return path.read_bytes()
        except (OSError, RuntimeError, ValueError) as error:
            raise DesignError(f"the picture {name} cannot be read: {error}.") from None


def _name(address: str) -> str:
    if re.match(r"//|[a-z][a-z0-9+.-]+:", address, re.IGNORECASE):
        raise DesignError(
            f"the picture {address[:80]} is not a file, and the page loads nothing from elsewhere. Save it in the "
            "bank's folder, and give the file's name."
        )
    path = PurePosixPath(address.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts or ":" in address:
        raise _outside(address)
    return str(path)


def _outside(name: str) -> DesignError:
    return DesignError(
        f"the picture {name} lies outside the bank's folder. Copy it there, and give its path from there."
    )


def _media_type(name: str, content: bytes) -> str:
    try:
        if name.lower().endswith(".svg"):
            _check_drawing(name, ElementTree.fromstring(content))
            return "image/svg+xml"
        with Image.open(io.BytesIO(content), formats=_FORMATS) as image:
            image.load()
            # Cameras' JPEG files can hold further frames, and are then reported as MPO.
            return f"image/{'jpeg' if image.format == 'MPO' else str(image.format).lower()}"
    except (OSError, SyntaxError, ValueError, LookupError, Image.DecompressionBombError):
        raise DesignError(f"the picture {name} is damaged, or is not PNG, JPEG, GIF, WebP or SVG.") from None


def _check_drawing(name: str, root: ElementTree.Element) -> None:
    """A browser runs no script in a picture and fetches nothing for it, so only what would stay blank is refused."""
    if root.tag != f"{_SVG}svg":
        raise DesignError(f'the picture {name} must begin with <svg xmlns="{_SVG[1:-1]}">, or no browser shows it.')
    for part in (*root.iter(f"{_SVG}image"), *root.iter(f"{_SVG}use")):
        addresses = [value for key, value in part.attrib.items() if key.endswith("href")]
        if linked := [address for address in addresses if not address.startswith(("#", "data:"))]:
            raise DesignError(f"the picture {name} draws on {linked[0]}, which would stay blank. Embed that in it.")
