"""Where each tool or data set keeps a trace's fields. To add a layout, add an entry to `NAMED`."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from cotgraph.traces.fields import derived
from cotgraph.traces.records import BadRowError, FieldPaths, Fields, find, is_absent

COLUMNS = ("trace_id", "group", "question_id", "question", "text", "gold", "correct", "truncated")
QUESTION: FieldPaths = ("question", "problem", "prompt", "instruction", "input")
TEXT: FieldPaths = ("text", "response", "completion", "output", "generated_text")
LIKE_A_REPLY = re.compile(
    "response|output|result|completion|generation|answer|solution|attempt|message|reply", re.I
)

# For each role, the fields that may play it, best first. A layout overrides what it knows better.
COMMON: dict[str, FieldPaths] = {
    "question": (
        *(*QUESTION, "messages", "query", "question_text", "problem_text", "problem_statement"),
        *("user_prompt", "request.messages", "request.contents"),
    ),
    "reasoning": (),
    "text": (),
    "gold": (
        *("gold", "correct_answer", "ground_truth", "gold_answer", "gt_answer", "true_answer"),
        *("expected_answer", "reference_answer", "ground_truth_answer", "answer"),
    ),
    "correct": ("cotgraph_correct", "correct", "is_correct"),
    "group": ("cotgraph_group", "group"),
    "id": ("question_id", "id", "custom_id", "doc_id", "idx"),
    "truncated": ("truncated", "is_truncated"),
    "finish_reason": ("finish_reason", "done_reason", "stop_reason"),
    "status": ("status",),
    "system": ("system", "system_prompt"),
    "earlier_turns": ("earlier_turns",),
    "rendered_prompt": ("rendered_prompt",),
    "logged_prompt": (),
}


@dataclass(frozen=True)
class Layout:
    name: str
    signature: FieldPaths
    """A file has this layout if it has all of these fields."""
    roles: Mapping[str, FieldPaths]
    """The text may be plain, a message, typed blocks, a conversation, or a list of attempts."""
    derive: Callable[[Fields], Fields] | None = None
    """Gives the fields below `parsed`, or refuses the row."""
    same_row: FieldPaths = ()
    """Rows that agree on these fields are one row, written more than once."""
    bookkeeping: FieldPaths = ()
    """Fields that are neither kept as columns nor reported as unread."""
    also_columns: FieldPaths = ()
    """Fields that play a role, and are kept as columns too."""

    def with_text(self, *paths: str) -> "Layout":
        return replace(self, roles={**self.roles, "text": paths})

    def completed(self, row: Fields) -> Fields:
        """The row with its derived fields."""
        try:
            return row | {"parsed": self.derive(row)} if self.derive else row
        except (TypeError, AttributeError):
            raise BadRowError(f"its fields are not as {self.name} writes them") from None


def _plain(name: str, signature: FieldPaths, **roles: str) -> Layout:
    """A layout that has one field for each role."""
    return Layout(name, signature, {role: (path,) for role, path in roles.items()})


def _replies(name: str, signature: FieldPaths, *texts: str, **roles: FieldPaths) -> Layout:
    """A provider's replies, in which a request that failed is a bad row."""
    ids = ("custom_id", "recordId", "key", "id")
    return Layout(name, signature, {"text": texts, "id": ids, **roles}, derived.unless_failed)


def _any_reply(body: str) -> FieldPaths:
    """Where the message is in a batch, which may hold any provider's replies."""
    messages = ("choices.message", "choices.text", "output.message", "output", "content")
    return tuple(f"{body}.{path}" for path in (*messages, "generation"))


COTGRAPH = _plain(
    "cotgraph", COLUMNS, text="text", question="question", gold="gold", correct="correct"
)
LM_EVAL = Layout(
    "lm-evaluation-harness",
    ("doc", "resps"),
    {
        "question": (
            *(f"doc.{name}" for name in QUESTION),
            *("arguments.gen_args_0.arg_0", "arguments.0.0"),
        ),
        "text": ("resps.0",),
        "gold": ("parsed.target",),
        "logged_prompt": ("parsed.prompt",),
    },
    derived.lm_eval,
    same_row=("doc_id", "doc", "resps"),
    bookkeeping=("doc", "arguments", "filtered_resps"),
)
# The first that fits is taken.
NAMED = (
    COTGRAPH,
    _replies("chat completion", ("choices.0.message",), "choices.message"),
    _replies("Responses API", ("output.0.type",), "output"),
    _replies("Anthropic", ("content.0.type", "stop_reason"), "content"),
    _replies("Gemini", ("candidates.0.content",), "candidates.content"),
    _replies("Bedrock", ("output.message",), "output.message"),
    _replies(
        "OpenAI batch output", ("custom_id", "response", "error"), *_any_reply("response.body")
    ),
    _replies("Anthropic batch output", ("custom_id", "result.type"), "result.message.content"),
    _replies("Gemini batch output", ("response.candidates",), "response.candidates.content"),
    _replies(
        "Bedrock batch output",
        ("modelInput", "modelOutput"),
        *_any_reply("modelOutput"),
        question=("modelInput.messages", "modelInput.prompt"),
    ),
    _plain("Ollama", ("message", "done"), text="message"),
    LM_EVAL,
    Layout(
        "Inspect",
        ("input", "target", "messages", "epoch"),
        {
            "question": ("input",),
            "text": ("messages",),
            "gold": ("target",),
            "correct": ("parsed.score",),
            "finish_reason": ("output.choices.0.stop_reason",),
        },
        derived.inspect,
        bookkeeping=("events", "attachments", "scores", "metadata", "store", "output", "error"),
        also_columns=("target",),
    ),
    Layout(
        "HELM",
        ("instance", "request", "result"),
        {
            "question": ("parsed.question",),
            "text": ("result.completions.text",),
            "gold": ("parsed.gold",),
            "id": ("instance.id",),
        },
        derived.helm,
        bookkeeping=("instance", "request"),
    ),
    _plain(
        "OpenCompass", ("origin_prompt", "prediction"), question="origin_prompt", text="prediction"
    ),
    _plain(
        "OpenCompass results",
        ("prompt", "origin_prediction", "references"),
        text="origin_prediction",
        gold="references",
    ),
    Layout(
        "NeMo-Skills",
        ("generation", "expected_answer"),
        {"text": ("generation",), "correct": ("symbolic_correct", *COMMON["correct"])},
    ),
    Layout(
        "slime",
        ("prompt", "response", "label", "status"),
        {"text": ("response",), "gold": (*COMMON["gold"], "label")},
        also_columns=("label",),
    ),
    Layout(
        "verifiers episodes",
        ("traces.0.nodes",),
        {
            "question": ("task.data.prompt", "traces.task.data.prompt"),
            "text": ("traces.nodes.message",),
            "gold": ("task.data.answer", "traces.task.data.answer"),
            "finish_reason": ("traces.nodes.-1.finish_reason",),
            "group": (),
        },
        bookkeeping=("task", "traces", "env"),
    ),
    Layout(
        "TRL completions",
        ("prompt", "completion", "advantage"),
        {"question": ("prompt",), "text": ("completion",), "gold": (*COMMON["gold"], "solution")},
        also_columns=("solution",),
    ),
    Layout(
        "lighteval",
        ("doc", "model_response"),
        {
            "question": ("doc.query",),
            "reasoning": ("model_response.reasonings",),
            "text": ("model_response.text",),
        },
        bookkeeping=("doc", "model_response"),
    ),
    Layout(
        "verl",
        ("input", "output", "gts"),
        {"text": ("output",), "gold": ("gts.ground_truth", "gts")},
    ),
    _plain(
        "Qwen2.5-Math evaluation",
        ("question", "code", "gt"),
        text="code",
        gold="gt",
        correct="score",
    ),
    Layout(
        "Alpaca",
        ("instruction", "input", "output"),
        {"question": ("parsed.question",), "text": ("output",)},
        derived.alpaca,
        bookkeeping=("instruction", "input"),
    ),
    _plain(
        "s1K-1.1",
        ("deepseek_thinking_trajectory", "deepseek_attempt"),
        reasoning="deepseek_thinking_trajectory",
        text="deepseek_attempt",
        gold="solution",
    ),
    _plain(
        "s1K",
        ("thinking_trajectories", "attempt"),
        reasoning="thinking_trajectories",
        text="attempt",
        gold="solution",
    ),
    _plain(
        "OpenR1-Math",
        ("problem", "generations"),
        text="generations",
        correct="correctness_math_verify",
        finish_reason="finish_reasons",
    ),
    _plain(
        "OpenThoughts",
        ("deepseek_reasoning", "deepseek_solution"),
        reasoning="deepseek_reasoning",
        text="deepseek_solution",
        gold="ground_truth_solution",
    ),
    # Late, since some data sets repeat one of their traces as a chat.
    _plain("messages", ("messages",), text="messages"),
    _plain("ShareGPT", ("conversations",), text="conversations"),
    _plain("gpt-oss channels", ("analysis", "final"), reasoning="analysis", text="final"),
)
# Benchmarks have these fields too, so they are tried only where nothing else could be the trace.
LAST_RESORTS = (
    _replies("text completion", ("choices.0.text",), "choices.text"),
    _plain("LIMO", ("question", "solution", "answer"), text="solution"),
)
# Their `correct` is 0 in every row, through a bug, so it is no label.
TOPOLOGY_OF_REASONING = Layout(
    "Topology of Reasoning",
    ("Question", "generated_text", "Answer", "correct"),
    {
        "question": ("parsed.question",),
        "text": ("generated_text",),
        "gold": ("parsed.gold",),
        "correct": (),
    },
    derived.topology_of_reasoning,
    bookkeeping=("Question", "Answer"),
)
PLAIN = Layout("plain fields", (), {})


def present(rows: list[Fields], paths: FieldPaths) -> FieldPaths:
    """The paths at which some row has a value."""
    return tuple(path for path in paths if any(not is_absent(find(row, path)) for row in rows))
