"""METS 1.12, one file a document, in a folder with the ALTO files that it lists."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from urllib.parse import quote

from pagemill import storage
from pagemill.export import alto
from pagemill.export.job import VERSION, Job, Written
from pagemill.export.markup import DECLARATION, XSI, escape, timestamp
from pagemill.export.page_reader import StoredPage
from pagemill.export.selection import StoredDocument

NAMESPACES = (
    'xmlns:mets="http://www.loc.gov/METS/" xmlns:xlink="http://www.w3.org/1999/xlink" '
    f'xmlns:mods="http://www.loc.gov/mods/v3" xmlns:premis="http://www.loc.gov/premis/v3" {XSI} '
    'xsi:schemaLocation="http://www.loc.gov/METS/ http://www.loc.gov/standards/mets/version1121/mets.xsd"'
)
AGENT = f"Pagemill {VERSION}"
ALGORITHMS = {"sha256": "SHA-256", "sha512": "SHA-512", "sha384": "SHA-384", "sha1": "SHA-1", "md5": "MD5"}
MEDIA_TYPES = {
    "pdf": "application/pdf",
    "png": "image/png",
    "webp": "image/webp",
    **dict.fromkeys(("jpg", "jpeg"), "image/jpeg"),
    **dict.fromkeys(("tif", "tiff"), "image/tiff"),
    **dict.fromkeys(("jp2", "j2k", "jpx", "jpf"), "image/jp2"),
}


@dataclass
class Contents:
    """What the METS file needs of a document's pages, gathered while their own files are written."""

    groups: dict[str, list[str]] = field(default_factory=lambda: {"MASTER": [], "DEFAULT": [], "FULLTEXT": []})
    pages: list[str] = field(default_factory=list)
    headings: list[tuple[str, str, int, int]] = field(default_factory=list)  # role, text, page, region
    failures: list[str] = field(default_factory=list)
    model: str = ""
    analysed_at: datetime | None = None


def write(job: Job, documents: Iterable[StoredDocument]) -> None:
    for document in documents:
        contents = Contents()
        if not document.parts:
            contents.groups["MASTER"].append(
                _source("master", document.uri, document.bytes, f"sha256:{document.sha256}")
            )
        for page in job.pages(document):
            _add_page(job, document, page, contents)
        job.target.stream(f"{document.name}/{document.name}.mets.xml", _mets(document, contents))


def _add_page(job: Job, document: StoredDocument, page: StoredPage, contents: Contents) -> None:
    number, files = page.page, ["master"] if document.page_count == 1 and not document.parts else []
    contents.model, contents.analysed_at = page.model, max(page.analysed_at, contents.analysed_at or page.analysed_at)
    if document.parts:
        files.append(f"master{number}")
        contents.groups["MASTER"].append(_source(files[-1], **document.parts[number - 1]))
    if page.error:
        contents.failures.append(f"page {number}: {page.error}")
    else:
        image = job.write_image(document, page, document.name)
        if image:
            files.append(f"image{number}")
            contents.groups["DEFAULT"].append(_written(files[-1], image, "image/jpeg"))
        files.append(f"alto{number}")
        text = alto.write_page(job, document, page, image)
        contents.groups["FULLTEXT"].append(_written(files[-1], text, "application/alto+xml"))
        for region, (role, text) in enumerate(zip(page.roles, page.values("region_texts"), strict=True)):
            if role in ("title", "section_header"):
                contents.headings.append((role, text, number, region))
    pointers = "".join(f'<mets:fptr FILEID="{file}"/>' for file in files)
    contents.pages.append(f'<mets:div ID="page{number}" TYPE="page" ORDER="{number}">{pointers}</mets:div>\n')


def _source(identifier: str, uri: str, size: int, checksum: str | None) -> str:
    address = f"file://{quote(uri)}" if storage.is_local(uri) else quote(uri, safe=":/")
    media_type = MEDIA_TYPES.get(uri.rpartition(".")[2].lower(), "application/octet-stream")
    return _file(identifier, address, size, checksum or "", media_type)


def _written(identifier: str, file: Written, media_type: str) -> str:
    checksum = f"sha256:{hashlib.sha256(file.data).hexdigest()}"
    return _file(identifier, quote(file.name), len(file.data), checksum, media_type)


def _file(identifier: str, address: str, size: int, checksums: str, media_type: str) -> str:
    digests = dict(checksum.partition(":")[::2] for checksum in checksums.split())
    best = next((algorithm for algorithm in ALGORITHMS if algorithm in digests), None)
    fixity = f' CHECKSUM="{escape(digests[best])}" CHECKSUMTYPE="{ALGORITHMS[best]}"' if best else ""
    return (
        f'<mets:file ID="{identifier}" MIMETYPE="{media_type}" SIZE="{size}"{fixity}>'
        f'<mets:FLocat LOCTYPE="URL" xlink:href="{address}"/></mets:file>\n'
    )


def _mets(document: StoredDocument, contents: Contents) -> Iterator[str]:
    title = escape(document.metadata.get("title") or document.file_name)
    yield f"""{DECLARATION}<mets:mets {NAMESPACES} OBJID="{escape(document.uri)}" LABEL="{title}">
<mets:metsHdr CREATEDATE="{timestamp(document.ingested_at)}">
<mets:agent ROLE="CREATOR" TYPE="OTHER" OTHERTYPE="SOFTWARE"><mets:name>{AGENT}</mets:name></mets:agent>
</mets:metsHdr>
<mets:dmdSec ID="description"><mets:mdWrap MDTYPE="MODS"><mets:xmlData><mods:mods>
<mods:titleInfo><mods:title>{title}</mods:title></mods:titleInfo>
<mods:relatedItem type="host"><mods:titleInfo><mods:title>{escape(document.collection)}</mods:title></mods:titleInfo>
</mods:relatedItem>
"""
    for key, value in document.metadata.items():
        yield f'<mods:note type="{escape(key)}">{escape(value or "")}</mods:note>\n'
    yield "</mods:mods></mets:xmlData></mets:mdWrap></mets:dmdSec>\n"
    yield from _provenance(document, contents)
    yield "<mets:fileSec>\n"
    for use, files in contents.groups.items():
        if files:
            yield from (f'<mets:fileGrp USE="{use}">\n', *files, "</mets:fileGrp>\n")
    yield '</mets:fileSec>\n<mets:structMap TYPE="PHYSICAL">\n<mets:div ID="pages" TYPE="physSequence">\n'
    yield "" if document.parts else '<mets:fptr FILEID="master"/>\n'
    yield from contents.pages
    yield '</mets:div>\n</mets:structMap>\n<mets:structMap TYPE="LOGICAL">\n'
    yield f'<mets:div ID="document" TYPE="document" LABEL="{title}" DMDID="description" ADMID="provenance">\n'
    yield from _outline(contents)
    yield '</mets:div>\n</mets:structMap>\n<mets:structLink>\n<mets:smLink xlink:from="document" xlink:to="pages"/>\n'
    for _, _, page, region in contents.headings:
        yield f'<mets:smLink xlink:from="heading{page}_{region}" xlink:to="page{page}"/>\n'
    yield "</mets:structLink>\n</mets:mets>\n"


def _outline(contents: Contents) -> Iterator[str]:
    """A title opens a chapter, which holds the sections up to the next title."""
    closing = ""
    for role, text, page, region in contents.headings:
        named = f' LABEL="{escape(text)}"' if text else ""
        area = f'<mets:fptr><mets:area FILEID="alto{page}" BETYPE="IDREF" BEGIN="r{region}"/></mets:fptr>'
        if role == "title":
            yield f'{closing}<mets:div ID="heading{page}_{region}" TYPE="chapter"{named}>{area}\n'
            closing = "</mets:div>\n"
        else:
            yield f'<mets:div ID="heading{page}_{region}" TYPE="section"{named}>{area}</mets:div>\n'
    yield closing


def _provenance(document: StoredDocument, contents: Contents) -> Iterator[str]:
    analysed_at = contents.analysed_at or document.ingested_at
    notes = contents.failures or ([document.error] if document.error else [])
    outcome = "failure" if not contents.groups["FULLTEXT"] else "warning" if notes else "success"
    events = {
        "digest": ("message digest calculation", document.ingested_at, f"SHA-256 {document.sha256}", "success", []),
        "analysis": ("metadata extraction", analysed_at, f"layout analysis with {contents.model}", outcome, notes),
        "ingestion": ("ingestion", document.ingested_at, f"run {document.run_id}", outcome, []),
    }
    yield '<mets:amdSec ID="provenance">\n'
    for name, (kind, moment, detail, result, remarks) in events.items():
        yield f"""<mets:digiprovMD ID="{name}"><mets:mdWrap MDTYPE="PREMIS:EVENT"><mets:xmlData>
<premis:event version="3.0">
{_identifier("event", f"{document.run_id}/{document.name}/{name}")}
<premis:eventType>{kind}</premis:eventType>
<premis:eventDateTime>{timestamp(moment)}</premis:eventDateTime>
<premis:eventDetailInformation><premis:eventDetail>{escape(detail)}</premis:eventDetail></premis:eventDetailInformation>
<premis:eventOutcomeInformation><premis:eventOutcome>{result}</premis:eventOutcome>
"""
        for remark in remarks:
            note = f"<premis:eventOutcomeDetailNote>{escape(remark)}</premis:eventOutcomeDetailNote>"
            yield f"<premis:eventOutcomeDetail>{note}</premis:eventOutcomeDetail>\n"
        yield f"""</premis:eventOutcomeInformation>
{_identifier("linkingAgent", AGENT)}
{_identifier("linkingObject", document.uri)}
</premis:event></mets:xmlData></mets:mdWrap></mets:digiprovMD>
"""
    yield f"""<mets:digiprovMD ID="agent"><mets:mdWrap MDTYPE="PREMIS:AGENT"><mets:xmlData><premis:agent version="3.0">
{_identifier("agent", AGENT)}
<premis:agentName>Pagemill</premis:agentName><premis:agentType>software</premis:agentType>
<premis:agentVersion>{VERSION}</premis:agentVersion>
</premis:agent></mets:xmlData></mets:mdWrap></mets:digiprovMD>
</mets:amdSec>
"""


def _identifier(of: str, value: str) -> str:
    tag = f"premis:{of}Identifier"
    return f"<{tag}><{tag}Type>local</{tag}Type><{tag}Value>{escape(value)}</{tag}Value></{tag}>"
