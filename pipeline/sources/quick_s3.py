"""Small documents from S3 at a tenth of s3fs's CPU time, which for one-page files is a sixth of the whole job's.

The quick client knows less: not a bucket's other region, a private certificate authority or keys that have expired.
So it only ever gives bytes. Whatever else happens, s3fs is asked, and its answer stands.
"""

import os
import time
from collections import defaultdict
from datetime import timedelta
from typing import Any

from pagemill import storage

REST_S = 60.0  # after it has failed where s3fs did not
OPTIONAL = {"endpoint": "AWS_ENDPOINT_URL", "session_token": "AWS_SESSION_TOKEN"}

_stores: dict[tuple[str, str | None], Any] = {}
_resting_until: dict[tuple[str, str | None], float] = defaultdict(float)


def read_object(place: str) -> bytes:
    bucket, _, key = place.removeprefix("s3://").partition("/")
    name = bucket, storage.s3_endpoint()
    if {"", ".", ".."} & set(key.split("/")) or time.monotonic() < _resting_until[name]:  # it would tidy such a key
        return storage.read_bytes(place)
    try:
        if (store := _stores.get(name)) is None:
            store = _stores[name] = _connect(bucket)
        return bytes(store.get(key).bytes())
    except FileNotFoundError:
        pass
    except Exception:
        _stores.pop(name, None)  # the next one gets fresh keys
    data = storage.read_bytes(place)
    _resting_until[name] = time.monotonic() + REST_S
    return data


def _connect(bucket: str) -> Any:
    from obstore.store import S3Store

    settings = os.environ | storage.s3_settings()
    given: dict[str, Any] = {key: settings[name] for key, name in OPTIONAL.items() if name in settings}
    return S3Store(
        bucket,
        access_key_id=settings["AWS_ACCESS_KEY_ID"],  # given none, it would ask the cloud's metadata address
        secret_access_key=settings["AWS_SECRET_ACCESS_KEY"],
        region=settings["AWS_REGION"],
        **given,
        client_options={"allow_http": True, "timeout": timedelta(seconds=60)},
        retry_config={"max_retries": 0},  # `patiently` does the retrying
    )
