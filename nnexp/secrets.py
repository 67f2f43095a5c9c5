"""Keep the credentials in a store's address out of what is printed and stored."""

import re

USER_INFO = re.compile(r"(?<=://)[^/\s'\"][^\s'\"]*@")
QUERY_SECRET = re.compile(
    r"(?i)([?&][\w-]*(?:token|pass|pwd|secret|key|sig|auth)[\w-]*=)[^&\s'\"]+"
)


def redact(text: str) -> str:
    """`text` with the credentials of any address in it starred out."""
    return QUERY_SECRET.sub(r"\1***", USER_INFO.sub("***@", text))
