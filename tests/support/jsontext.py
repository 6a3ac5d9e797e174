"""Writes JSON with exact numbers, deliberate defects and a choice of layout."""

import json

LAYOUTS = ("lines", "compact", "indented")


class Raw(bytes):
    """Text that goes into the file as it is."""


def dumps(document, *, layout="lines", shuffle=None):
    """`lines` starts each event on a line, as profilers do. `shuffle`, a Random, mixes up keys and whitespace."""

    def space(usual):
        if shuffle:
            return shuffle.choice((b"", b"", b" ", b"\t", b"\r\n", b"\n  ", b" " * 37))
        return b"" if layout == "compact" else usual

    def encode(value, depth):
        if isinstance(value, Raw):
            return value
        if isinstance(value, dict):
            keys = shuffle.sample(list(value), len(value)) if shuffle else value
            items = [b"%b%b:%b%b" % (encode(k, 0), space(b""), space(b" "), encode(value[k], depth + 1)) for k in keys]
            return b"{%b}" % join(items, depth, layout == "indented")
        if isinstance(value, list):
            return b"[%b]" % join([encode(item, depth + 1) for item in value], depth, layout == "indented" or depth < 2)
        return json.dumps(value, ensure_ascii=False).encode()

    def join(items, depth, own_lines):
        lead = b"\n" + b"  " * max(depth, 1) if own_lines else b" "
        return b",".join(space(lead) + item + space(b"") for item in items) + space(lead)

    return encode(document, 0)
