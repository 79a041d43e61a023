import json

from stanchion.testing import RawReply


def stream_of(*deltas, finish="tool_calls"):
    """A reply with exactly these deltas, and no usage."""
    choices = [{"delta": delta} for delta in deltas] + [{"delta": {}, "finish_reason": finish}]
    return RawReply("".join(f"data: {json.dumps({'choices': [each]}, ensure_ascii=False)}\n\n" for each in choices))
