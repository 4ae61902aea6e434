"""The one seam to storage. A place is a string: an absolute path, or a URL as a person would type it.

Nothing here is percent-encoded or read as a glob. A login inside a URL is split off by `normalise` and kept in
memory alone, so that the strings which reach the lake, the logs and Prefect hold none.
"""

import os
import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pagemill.errors import WrongCall

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

URL = re.compile(r"(?P<scheme>[A-Za-z][A-Za-z0-9+.-]+)://(?:(?P<login>[^/]*)@)?(?P<host>[^/]*)(?P<path>.*)", re.DOTALL)
SIGNED_QUERY = re.compile(r"\?(?:.*&)?[^=&]*(?:sig|token|key|secret|credential|password|auth)[^=&]*=.*", re.IGNORECASE)
AMAZON = re.compile(r"https://s3\.([a-z0-9-]+\.)?amazonaws\.com")

logins: dict[str, str] = {}  # scheme://host to its user:password, and a signed URL to its query


def is_local(place: str) -> bool:
    return URL.match(place) is None


def normalise(place: str | os.PathLike[str]) -> str:
    """The absolute form of a path or URL, without a trailing slash or a login."""
    text = os.fspath(place).removeprefix("file://")
    if not text:
        raise WrongCall("a path is empty")
    url = URL.match(text)
    if url is None:
        return place_of(os.path.abspath(os.path.expanduser(text)))
    scheme = url["scheme"].lower().replace("s3a", "s3")
    origin, path = f"{scheme}://{url['host']}", url["path"]
    if url["login"]:
        if scheme == "s3":
            raise WrongCall(f"{origin}: give the keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, not in the URL")
        logins[origin] = url["login"]
    if scheme in ("http", "https"):
        if query := SIGNED_QUERY.search(path):
            path = path[: query.start()]
            logins[origin + path] = query[0]
        return origin + path  # a web server tells a folder by its slash
    return origin + path.rstrip("/")


def redact(message: str) -> str:
    """A library's message, without the logins and keys that it may quote."""
    keys = (os.environ.get(name, "") for name in ("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_ACCESS_KEY_ID"))
    for secret in (*logins.values(), *keys):
        if len(secret) >= 6:  # a shorter one would blot out ordinary words
            message = message.replace(secret, "***")
    return re.sub(r"(?<=://)[^/\s]*@", "", message)


def join(place: str, *names: str) -> str:
    return "/".join([place.rstrip("/"), *names])


def place_of(path: str) -> str:
    """A local path as text. Bytes of a name that are not UTF-8, as on old Latin-1 shares, are spelt `\\xe4`."""
    return path if path.isascii() else os.fsencode(path).decode(errors="backslashreplace")


def path_of(place: str) -> str:
    """The reverse of `place_of`."""
    if "\\x" not in place or os.path.lexists(place):
        return place
    return re.sub(r"\\x([89a-f][0-9a-f])", lambda byte: chr(0xDC00 + int(byte[1], 16)), place)


def locate(place: str) -> tuple["AbstractFileSystem", str]:
    """The file system that holds a place, and its path there."""
    url = URL.match(place)
    if url is None:
        return _filesystem("file://", os.getpid()), path_of(place)
    scheme, origin = url["scheme"], f"{url['scheme']}://{url['host']}"
    if scheme == "s3":
        return _filesystem("s3://", os.getpid(), s3_endpoint()), url["host"] + url["path"]
    if origin in logins:
        origin = f"{scheme}://{logins[origin]}@{url['host']}"
    filesystem = _filesystem(origin, os.getpid())
    return filesystem, filesystem._strip_protocol(origin + url["path"] + logins.get(place, "") * bool(url["path"]))


@cache
def _filesystem(origin: str, pid: int, endpoint: str | None = None) -> "AbstractFileSystem":
    import fsspec

    options: dict[str, Any] = {"use_listings_cache": False, "skip_instance_cache": True}
    if origin == "s3://":
        timeouts = {"connect_timeout": 10, "read_timeout": 60}
        options["config_kwargs"] = {"max_pool_connections": 64, "retries": {"max_attempts": 1}, **timeouts}
        options["endpoint_url"] = endpoint
    try:
        filesystem: AbstractFileSystem = fsspec.core.url_to_fs(origin, **options)[0]
    except (ValueError, ImportError) as error:
        raise WrongCall(redact(f"{origin}: {error}")) from None
    return filesystem


def s3_endpoint() -> str | None:
    names = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "FSSPEC_S3_ENDPOINT_URL")
    return next(filter(None, map(os.environ.get, names)), None)


def s3_settings() -> dict[str, str]:
    """What a client other than s3fs needs, beside the environment, to reach the same store as `locate` does."""
    settings, endpoint = dict[str, str](), s3_endpoint()
    region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    if endpoint is None:  # a profile or fsspec's own settings may name one
        client = locate("s3://")[0].s3.meta
        endpoint = None if AMAZON.fullmatch(client.endpoint_url) else client.endpoint_url
        region = region or client.region_name.replace("aws-global", "")
    if "AWS_ACCESS_KEY_ID" not in os.environ:
        import botocore.session

        session = botocore.session.get_session()
        region = region or session.get_config_variable("region")
        if credentials := session.get_credentials():
            keys = credentials.get_frozen_credentials()
            settings |= {"AWS_ACCESS_KEY_ID": keys.access_key, "AWS_SECRET_ACCESS_KEY": keys.secret_key}
            settings |= {"AWS_SESSION_TOKEN": keys.token} if keys.token else {}
    if endpoint:
        settings |= {"AWS_ENDPOINT_URL": endpoint, "AWS_ALLOW_HTTP": str(endpoint.startswith("http://")).lower()}
    return settings | {"AWS_REGION": region or "us-east-1"}


def delta_options(place: str) -> dict[str, str]:
    options = {"conditional_put": "etag", "max_retries": "1", "timeout": "60s"}  # `patiently` does the retrying
    return options | s3_settings() if place.startswith("s3://") else {}


def read_bytes(place: str) -> bytes:
    if is_local(place):
        return Path(path_of(place)).read_bytes()
    filesystem, path = locate(place)
    at_once = {"max_concurrency": 1} if place.startswith("s3://") else {}  # or s3fs first asks for the size
    data: bytes = filesystem.cat_file(path, **at_once)
    return data


def write_bytes(place: str, data: bytes, *, durable: bool = False) -> None:
    """Write a whole file, making its folders. `durable` returns only once it would outlast a power cut."""
    if not is_local(place):
        filesystem, remote = locate(place)
        filesystem.pipe_file(remote, data)
        return
    path = Path(place)
    new_folders = [folder for folder in path.parents if not folder.exists()]
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        path.write_bytes(data)
    except OSError:
        if path.is_file():
            path.unlink()  # half a file would keep a full disk full
        raise
    if durable:
        flush(path, path.parent, *(folder.parent for folder in new_folders))


def flush(*paths: str | Path) -> None:
    """Force local files or folders to disk."""
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def exists(place: str) -> bool:
    """Unlike fsspec's, this raises when the store cannot answer."""
    try:
        if is_local(place):
            os.stat(path_of(place))
        else:
            filesystem, path = locate(place)
            filesystem.info(path)
    except (FileNotFoundError, NotADirectoryError):
        return False
    return True


def remove(place: str) -> None:
    filesystem, path = locate(place)
    filesystem.rm_file(path)
