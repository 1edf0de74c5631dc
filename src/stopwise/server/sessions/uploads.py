"""Reading a design that was sent with its files. It names no file outside them, and no design can load a plugin."""

import os
import tempfile
from collections.abc import Mapping
from errno import EFBIG, ENOSPC
from pathlib import Path

from stopwise.design import toml
from stopwise.design.design import Design
from stopwise.errors import FileError, StopwiseError
from stopwise.files.options import PATH_KEYS, files_in
from stopwise.files.tables.sheets import split_worksheet
from stopwise.server.sessions.publishing import checked

LARGEST_FILES = 15_000_000
"""In bytes. In Base64, they then fit the largest body that the server reads."""


def named_files(path: Path) -> dict[str, Path]:
    """The files and folders that loading a design file would open, by what it calls them.

    Pictures need no place here, since they are read only from within the bank's folder.
    """
    document = toml.read_toml(path, toml.DesignFile)
    values = [*(getattr(document.bank, key) for key in PATH_KEYS), str(document.test.get("blueprint", ""))]
    names = [name for value in values if value for name in files_in(value)]
    return {name: split_worksheet(path.parent / Path(name).expanduser())[0] for name in names}


def read_upload(design_file: str | None, files: Mapping[str, bytes]) -> Design:
    """The design, checked, with all that it needs in memory. Messages name the files as the upload does."""
    designs = [name for name in files if name == design_file or (not design_file and name.endswith(".toml"))]
    if len(designs) != 1:
        raise FileError(f"Send {design_file or 'one .toml file'}, with the files that it names.")
    design_file = designs[0]
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary).resolve()

        def inside(name: str, path: Path) -> Path:
            # The folder holds no symbolic link, so the path's text tells where it leads.
            if not Path(os.path.normpath(path)).is_relative_to(folder):
                raise FileError(f"{name} lies outside the upload. Send the file too, and give its relative path.")
            return path

        try:
            for name, content in files.items():
                place = Path(os.path.normpath(inside(name, folder / name)))
                place.parent.mkdir(parents=True, exist_ok=True)
                place.write_bytes(content)
            for name, path in named_files(folder / design_file).items():
                inside(name, folder / design_file / ".." / name)  # As a folder, whose name may hold a #.
                if not inside(name, path).exists() and path.suffix:  # No picture may be needed from a folder.
                    raise FileError(f"{design_file} names {name}, which is not in the upload. Send it too.")
            return checked(Design.load(folder / design_file))
        except (StopwiseError, OSError, ValueError, RuntimeError) as error:
            if getattr(error, "errno", 0) in (ENOSPC, EFBIG):  # The server's fault, and not the upload's.
                raise
            raise FileError(str(error).replace(f"{folder}{os.sep}", "").replace(str(folder), "the upload")) from None


def as_upload(design: Design, path: Path) -> tuple[str, dict[str, bytes]]:
    """What `read_upload` takes, for a design that was loaded from that path. It holds only the files that are used."""
    path = path.expanduser().absolute()
    files = {file: file.read_bytes() for file in (path, *named_files(path).values()) if file.is_file()}
    files |= {Path(str(design.bank.picture_folder), name): each for name, each in design.wording.pictures().items()}
    if sum(map(len, files.values())) > LARGEST_FILES:
        raise FileError(f"{path.name} and its files take more than the {LARGEST_FILES:,} bytes that can be sent.")
    top = os.path.commonpath([os.path.normpath(file.parent) for file in files])
    names = {file: Path(os.path.relpath(file, top)).as_posix() for file in files}
    return names[path], {names[file]: content for file, content in files.items()}
