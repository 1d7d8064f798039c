"""Reads a table's metadata file, which may be packed."""

import gzip
import json

GZIP = b"\x1f\x8b\x08"


def parse_metadata(content):
    return json.loads(gzip.decompress(content) if content.startswith(GZIP) else content)
