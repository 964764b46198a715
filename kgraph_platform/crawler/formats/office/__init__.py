"""PDF and Office documents, through Apache Tika."""

import re
import zlib
from functools import partial
from importlib.util import find_spec
from pathlib import PurePosixPath

from kgraph_platform.crawler.formats import (
    CannotRead,
    Document,
    Format,
    NothingToRead,
    ParseError,
    is_vendored,
)
from kgraph_platform.crawler.formats.archives import Allowance, opened, refuse_pointer
from kgraph_platform.crawler.formats.common.prose import Page, digests, names_in, page_claims, title_from

MEDIA_TYPE = "application/vnd.kgraph.tika"

MAX_CHARACTERS = 2_000_000

_ZIPPED = ("docx", "xlsx", "pptx", "odt", "ods", "odp")
_FORMATS = ("pdf", "doc", "xls", "ppt", *_ZIPPED)
_SIGNATURES = (b"%PDF-", b"PK\3\4", b"\xd0\xcf\x11\xe0")
_OPENED = ("xmpTPg:NPages", "application/vnd.", "application/msword")
_PDF_STREAM = re.compile(rb"/Filter\s*/FlateDecode[^<>]{0,200}>>\s*stream\r?\n(?!\s*endstream)")
_HAS_TIKA = find_spec("iscc_tika") is not None


def _parse(document: Document) -> Page:
    path = PurePosixPath(document.key)
    if is_vendored(document.key) or path.name.startswith("~$"):
        raise NothingToRead("another project's file, or an editor's lock")
    refuse_pointer(document)
    if not _HAS_TIKA:
        raise CannotRead("needs kgraph's 'documents' extra: pip install '.[documents]'")
    ending = path.suffix[1:].lower()
    damaged = ParseError(f"the {ending.upper()} file is damaged, cut short or locked with a password")
    if not _is_whole(document.data):
        raise damaged
    try:
        text, metadata = _extract(document.data)
    except TypeError:
        raise damaged from None
    if _lost_content(document.data, text, metadata):
        raise damaged
    if len(text) >= MAX_CHARACTERS:
        document.notes.append(f"only the first {MAX_CHARACTERS:,} characters were read")
    title = title_from(" ".join(metadata.get("dc:title", ())[:1])) or path.stem
    return Page(title, ending, digests((name, 0) for name in names_in(f"{title}\n{text}")))


def _is_whole(data: bytes) -> bool:
    if data.startswith(b"PK"):
        return bool(opened(data, Allowance(len(data))).infolist())
    if b"%PDF-" in data[:1024]:
        return b"%%EOF" in data.rstrip(b"\0")[-4096:]
    return data.startswith(_SIGNATURES)


def _lost_content(data: bytes, text: str, metadata: dict[str, list[str]]) -> bool:
    """Tika gives what it could read of a damaged file, and no error."""
    if not any(label.startswith(_OPENED) for label in (*metadata, *metadata.get("Content-Type", ()))):
        return True
    if "X-TIKA:EXCEPTION:warn" in metadata and (data.startswith(b"PK") or not text.strip()):
        return True
    # A page without text is a picture, unless its stream is broken.
    if "0" in metadata.get("pdf:charsPerPage", ()) and metadata.get("pdf:encrypted") == ["false"]:
        try:
            for stream in _PDF_STREAM.finditer(data):
                zlib.decompressobj().decompress(data[stream.end() : stream.end() + 2**16], 2**20)
        except zlib.error:
            return True
    return False


def _extract(data: bytes) -> tuple[str, dict[str, list[str]]]:
    from iscc_tika import Extractor, PdfOcrStrategy, PdfParserConfig

    extractor = Extractor().set_extract_string_max_length(MAX_CHARACTERS)
    extractor = extractor.set_pdf_config(PdfParserConfig().set_ocr_strategy(PdfOcrStrategy.NO_OCR))
    text, metadata = extractor.extract_bytes_to_string(bytearray(data))
    return text, metadata


# Installing the extra changes the version, so skipped documents are then read.
FORMATS = [
    Format(
        MEDIA_TYPE,
        tuple(f"*.{ending}" for ending in _FORMATS),
        _parse,
        version=int(_HAS_TIKA),
        claims=partial(page_claims, MEDIA_TYPE),
    )
]
