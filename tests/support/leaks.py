"""Looking for planted values in whatever kgraph wrote."""

import re
from zipfile import ZipFile


def leaks(pattern, *paths):
    """Each file under these paths that holds the pattern in any letter case, with its matches."""
    files = [file for path in paths for file in (path, *path.rglob("*")) if file.is_file()]
    assert files
    found = {file.name: set(re.findall(pattern.encode(), _content(file), re.IGNORECASE)) for file in files}
    return {name: matches for name, matches in found.items() if matches}


def _content(file):
    if file.suffix != ".zip":
        return file.read_bytes()
    with ZipFile(file) as archive:
        return b"\n".join(map(archive.read, archive.namelist()))
