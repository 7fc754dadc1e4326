"""The hash behind every id and key."""

import hashlib


def digest(*parts: object) -> str:
    """16 hex digits. Stored ids depend on this, so it never changes."""
    hasher = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else str(part).encode(errors="surrogatepass")
        hasher.update(b"%d:%b" % (len(data), data))
    return hasher.hexdigest()[:16]
