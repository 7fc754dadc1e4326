"""Getting a reply out of a trace that was stopped in a loop."""

from cotgraph.text.markers import closer_of_open_thinking
from cotgraph.text.parts import has_markers
from cotgraph.traces.replies import Reply

# The finish reason of a reply that was ended in a loop. It is vLLM's own word for that.
LOOPED = "repetition"
# A forced reply gets this many tokens of its own, unless a whole trace gets fewer.
REPLY_TOKENS = 2048
# For a text with no open thinking to close.
ANSWER_CUE = "\n\nFinal answer:"

# An opener further back in a prompt is an instruction's, and not the start of this thinking.
_END_OF_PROMPT = 40


class ForcedReply(Reply):
    """A trace whose reply was asked for after its loop."""


def closing_of(text: str, prompt: str) -> str:
    """What to add to a looping text so that a model which continues it gives its answer."""
    closer = closer_of_open_thinking(text if has_markers(text) else prompt[-_END_OF_PROMPT:])
    return f"\n{closer}\n\n" if closer else ANSWER_CUE


def continued(begun: str, rest: Reply) -> ForcedReply:
    return ForcedReply(begun + rest.answer, finish_reason=rest.finish_reason)
