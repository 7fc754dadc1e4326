"""Where each tool or data set keeps a trace's fields. To add a layout, add an entry to `NAMED`."""

import re
from collections.abc import Callable
from copy import copy

from cotgraph.text.parts import ends_mid_sentence
from cotgraph.traces.records import (
    BadRowError,
    FieldPaths,
    Fields,
    as_text,
    find,
    first_value,
    is_absent,
)

COLUMNS = ("trace_id", "group", "question_id", "question", "text", "gold", "correct", "truncated")
OPTIONAL_COLUMNS = ("rendered_prompt", "earlier_turns")
ORIGIN_COLUMNS = ("origin_file", "origin_row")
"""Where a trace was read: its file, with no absolute path, and its row there, from 1."""
QUESTION: FieldPaths = ("question", "problem", "prompt", "instruction", "input")
TEXT: FieldPaths = ("text", "response", "completion", "output", "generated_text")
LIKE_A_REPLY = re.compile(
    "response|output|result|completion|generation|answer|solution|attempt|message|reply|predict",
    re.I,
)

# For each role, its usual names, best first. A layout overrides what it knows better, and
# fields/roles.py finds others by evidence.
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
    "correct": ("correct", "is_correct"),
    "group": ("cotgraph_group", "group"),
    "id": ("question_id", "id", "custom_id", "doc_id", "idx"),
    "truncated": ("truncated", "is_truncated"),
    "finish_reason": ("finish_reason", "done_reason", "stop_reason"),
    "status": ("status",),
    "system": ("system", "system_prompt"),
    "earlier_turns": ("earlier_turns",),
    "rendered_prompt": ("rendered_prompt",),
    "logged_prompt": (),
    "finished": (),
}

_REQUEST_IDS = "custom_id recordId key id"
_ERRORS = ("error", "response.body.error", "result.error")
_ERROR_CODES = ("code", "errorCode", "error.type", "type")
_INSPECT_SCORES = {"C": True, "I": False, "N": False}
_INSPECT_SCORES |= {"1": True, "0": False, "True": True, "False": False}

Derive = Callable[[Fields], Fields]


class Layout:
    """A file has this layout if it has every path of `signature`. Spaces part the paths.

    `derive` gives the fields below `parsed`, or refuses the row. The text may be plain, a message,
    typed blocks, a conversation, or a list of attempts.
    """

    def __init__(self, name: str, signature: str, derive: Derive | None = None, **roles: str):
        self.name, self.signature, self.derive = name, tuple(signature.split()), derive
        self.roles = {role: tuple(paths.split()) for role, paths in roles.items()}
        self.same_row = self.roles.pop("same_row", ())
        """Rows that agree on these fields are one row, written more than once."""
        self.ignored = self.roles.pop("ignored", ())
        """Fields that are neither kept as columns nor reported as unread."""

    def with_text(self, *paths: str) -> "Layout":
        changed = copy(self)
        changed.roles = self.roles | {"text": paths}
        return changed

    def completed(self, row: Fields) -> Fields:
        """The row with its derived fields."""
        try:
            return row | {"parsed": self.derive(row)} if self.derive else row
        except (TypeError, AttributeError):
            raise BadRowError(f"its fields are not as {self.name} writes them") from None


def _replies(name: str, signature: str, text: str, **roles: str) -> Layout:
    """A provider's replies, in which a request that failed is a bad row."""
    return Layout(name, signature, _unless_failed, text=text, id=_REQUEST_IDS, **roles)


def _any_reply(body: str) -> str:
    """Where the message is in a batch, which may hold any provider's replies."""
    messages = ("choices.message", "choices.text", "output.message", "output", "content")
    return " ".join(f"{body}.{path}" for path in (*messages, "generation"))


def _unless_failed(row: Fields) -> Fields:
    """Nothing, but a row that records a failed request is refused."""
    error = first_value(row, _ERRORS)
    if error or find(row, "result.type") in ("errored", "canceled", "expired"):
        # Only the code: a server's message may quote the API key.
        code = first_value(error, _ERROR_CODES) or "no code"
        raise BadRowError(f"it records a request that failed ({code})")
    return {}


def _alpaca(row: Fields) -> Fields:
    parts = (as_text(find(row, name)) for name in ("instruction", "input"))
    return {"question": "\n\n".join(filter(None, parts))}


def _lm_eval(row: Fields) -> Fields:
    target = as_text(find(row, "target"))
    request = find(row, "arguments.gen_args_0") or find(row, "arguments.0") or []
    arguments = list(request.values() if isinstance(request, dict) else request)
    prompt, settings, *_ = [*arguments, "", ""]
    first = find(row, "resps.0.0")
    if isinstance(first, list | int | float):
        raise BadRowError("it holds the scores of choices, and no generated text")
    # With think_end_token, the harness logs only the reply. So a prompt that opens the thinking
    # shows a cut-off only where a line break stops the model, or the text breaks off.
    stops = find(settings, "until") or []
    breaks_off = any(not str(stop).strip() for stop in stops) or ends_mid_sentence(str(first))
    gold = target and target.rpartition("####")[2].strip()
    return {"target": gold, "prompt": prompt if breaks_off else None}


def _inspect(row: Fields) -> Fields:
    scores = find(row, "scores")
    first = next(iter(scores.values()), None) if isinstance(scores, dict) else None
    score = _INSPECT_SCORES.get(as_text(find(first, "value")) or "")
    return {"score": score, "met_limit": True if find(row, "limit.type") else None}


def _helm(row: Fields) -> Fields:
    references = find(row, "instance.references") or []
    right = (own for own in references if "correct" in (find(own, "tags") or ()))
    gold = find(next(right, None), "output.text")
    # The model saw lettered choices in the prompt, and answers with a letter.
    letters = {text: letter for letter, text in (find(row, "output_mapping") or {}).items()}
    lines = [find(row, "instance.input.text"), *(f"{a}. {text}" for text, a in letters.items())]
    return {"question": "\n".join(filter(None, lines)), "gold": letters.get(gold, gold)}


def _lighteval(row: Fields) -> Fields:
    right = find(row, "doc.gold_index")
    return {"gold": find(row, f"doc.choices.{right[0] if isinstance(right, list) else right}")}


def _topology_of_reasoning(row: Fields) -> Fields:
    return {"gold": (as_text(find(row, "Answer")) or "").rpartition("The answer is:")[2].strip()}


_GOLD = " ".join(COMMON["gold"])
COTGRAPH = Layout(
    "cotgraph", " ".join(COLUMNS), text="text", question="question", gold="gold", correct="correct"
)
LM_EVAL = Layout(
    "lm-evaluation-harness",
    "doc resps",
    _lm_eval,
    question=" ".join(f"doc.{name}" for name in QUESTION)
    + " arguments.gen_args_0.arg_0 arguments.0.0",
    text="resps.0",
    gold="parsed.target",
    correct="",  # Its metrics are those of one filter among several.
    logged_prompt="parsed.prompt",
    same_row="doc_id doc resps",
    ignored="doc arguments filtered_resps",
)
# The first that fits is taken.
NAMED = (
    COTGRAPH,
    _replies("chat completion", "choices.0.message", "choices.message"),
    _replies("Responses API", "output.0.type", "output"),
    _replies("Anthropic", "content.0.type stop_reason", "content"),
    _replies("Gemini", "candidates.0.content", "candidates.content"),
    _replies("Bedrock", "output.message", "output.message"),
    _replies("OpenAI batch output", "custom_id response error", _any_reply("response.body")),
    _replies("Anthropic batch output", "custom_id result.type", "result.message.content"),
    _replies("Gemini batch output", "response.candidates", "response.candidates.content"),
    _replies(
        "Bedrock batch output",
        "modelInput modelOutput",
        _any_reply("modelOutput"),
        question="modelInput.messages modelInput.prompt",
    ),
    Layout("Ollama", "message done", text="message"),
    LM_EVAL,
    Layout(
        "Inspect",
        "input target messages epoch",
        _inspect,
        question="input",
        text="messages",
        gold="target",
        correct="parsed.score",
        finish_reason="output.choices.0.stop_reason",
        truncated="parsed.met_limit",
        ignored="events attachments scores metadata store output error",
    ),
    Layout(
        "HELM",
        "instance request result",
        _helm,
        question="parsed.question",
        text="result.completions.text",
        gold="parsed.gold",
        id="instance.id",
        ignored="instance request",
    ),
    Layout("OpenCompass", "origin_prompt prediction", question="origin_prompt", text="prediction"),
    Layout(
        "OpenCompass results",
        "prompt origin_prediction references",
        text="origin_prediction",
        gold="references",
    ),
    Layout("NeMo-Skills", "generation expected_answer", text="generation"),
    Layout("slime", "prompt response label status", text="response", gold=f"{_GOLD} label"),
    Layout(
        "verifiers episodes",
        "traces.0.nodes",
        question="task.data.prompt traces.task.data.prompt",
        text="traces.nodes.message",
        gold="task.data.answer traces.task.data.answer",
        finish_reason="traces.nodes.-1.finish_reason",
        group="",
        ignored="task traces env",
    ),
    Layout(
        "TRL completions",
        "prompt completion advantage",
        text="completion",
        gold=f"{_GOLD} solution",
    ),
    Layout("SWE-agent", "trajectory history", text="history"),
    Layout(
        "lighteval",
        "doc model_response",
        _lighteval,
        question="doc.query",
        reasoning="model_response.reasonings",
        text="model_response.text",
        gold="parsed.gold",
        ignored="doc model_response",
    ),
    Layout("verl", "input output gts", text="output", gold="gts.ground_truth gts"),
    Layout("Qwen2.5-Math evaluation", "question code gt", text="code", gold="gt", correct="score"),
    Layout(
        "Alpaca",
        "instruction input output",
        _alpaca,
        question="parsed.question",
        text="output",
        ignored="instruction input",
    ),
    Layout(
        "s1K-1.1",
        "deepseek_thinking_trajectory deepseek_attempt",
        reasoning="deepseek_thinking_trajectory",
        text="deepseek_attempt",
        gold="solution",
    ),
    Layout(
        "s1K",
        "thinking_trajectories attempt",
        reasoning="thinking_trajectories",
        text="attempt",
        gold="solution",
    ),
    Layout(
        "OpenR1-Math",
        "problem generations",
        text="generations",
        correct="correctness_math_verify",
        finish_reason="finish_reasons",
    ),
    Layout(
        "OpenThoughts",
        "deepseek_reasoning deepseek_solution",
        reasoning="deepseek_reasoning",
        text="deepseek_solution",
        gold="ground_truth_solution",
    ),
    # Late, since some data sets repeat one of their traces as a chat.
    Layout("messages", "messages", text="messages"),
    Layout("ShareGPT", "conversations", text="conversations"),
    Layout("gpt-oss channels", "analysis final", reasoning="analysis", text="final"),
)
# Benchmarks have these fields too, so they are tried only where nothing else could be the trace.
LAST_RESORTS = (
    _replies("text completion", "choices.0.text", "choices.text"),
    Layout("LIMO", "question solution answer", text="solution"),
)
# Their `correct` is 0 in every row, through a bug, so it is no label.
TOPOLOGY_OF_REASONING = Layout(
    "Topology of Reasoning",
    "Question generated_text Answer correct",
    _topology_of_reasoning,
    text="generated_text",
    gold="parsed.gold",
    correct="",
    ignored="Answer",
)
PLAIN = Layout("plain fields", "")


def present(rows: list[Fields], paths: FieldPaths) -> FieldPaths:
    """The paths at which some row has a value."""
    return tuple(path for path in paths if any(not is_absent(find(row, path)) for row in rows))
