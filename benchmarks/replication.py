"""Reasoning models against their base models: the paper's claims, and what the thinking holds."""

from pathlib import Path

import cyclopts

import cotgraph
from cotgraph.comparison.compare import open_comparison
from cotgraph.comparison.options import CompareOptions
from cotgraph.comparison.sentences import PART_TITLES, means
from cotgraph.comparison.verdicts import ONLY_LENGTH, UNCLEAR, Finding

app = cyclopts.App(help=__doc__)

# In the data folder's traces/: the base model's file, and the reasoning model's.
PAIRS = {
    "GSM8K, 1.5B": ("gsm8k/qwen2.5-math-1.5b.jsonl", "gsm8k/r1-distill-qwen-1.5b.jsonl"),
    "GSM8K, 14B": ("gsm8k/qwen2.5-14b.jsonl", "gsm8k/r1-distill-qwen-14b.jsonl"),
    "GSM8K, 32B": ("gsm8k/qwen2.5-32b.jsonl", "gsm8k/r1-distill-qwen-32b.jsonl"),
    "MATH500, 14B": ("math500/qwen2.5-14b.jsonl", "math500/r1-distill-qwen-14b.jsonl"),
    "AIME 2024": (
        "aime2024/Qwen2.5-32B-Instruct_aime2024_responses.jsonl",
        "aime2024/DeepSeek-R1_aime2024_responses.jsonl",
    ),
}
RUNS = Path("runs/benchmarks")
CLAIMS = ["words", "steps", "cycle_count", "hop_diameter", "hop_small_world"]
SHARES = ["accuracy", "check_share", "doubt_share", "after_answer_share", "has_loop"]


def pair_files(data: Path, pair: str) -> list[Path]:
    return [data / "traces" / name for name in PAIRS[pair]]


def run_of(data: Path, pair: str, runs: Path, model: str | None = None) -> Path:
    """The pair's run, which is made if it is not yet in `runs`."""
    folder = runs / pair.replace(", ", "-").replace(" ", "-").lower()
    if not (folder / "report.html").exists():
        cotgraph.analyze(*pair_files(data, pair), out=folder, **{"model": model} if model else {})
    return folder


@app.command
def graphs(
    data: Path,
    runs: Path = RUNS,
    model: str | None = None,
    refits: int = 10,
    pair: tuple[str, ...] = tuple(PAIRS),
) -> None:
    """The paper's three claims, raw and at equal length."""
    _print_row("Pair", "Part", *CLAIMS)
    for name in pair:
        comparison = open_comparison(
            [run_of(data, name, runs, model)], CompareOptions(refits=refits)
        )
        for part in comparison.parts:
            findings = comparison.findings(comparison.contrasts[0], part)
            _print_row(name, PART_TITLES[part], *(_cell(findings[metric]) for metric in CLAIMS))


@app.command
def shares(data: Path) -> None:
    """Accuracy, and what the thinking is made of. It needs no model."""
    _print_row("Pair", *SHARES)
    for name in PAIRS:
        comparison = open_comparison(pair_files(data, name), CompareOptions())
        findings = comparison.findings(comparison.contrasts[0], raw_will_do=True)
        _print_row(name, *(means(findings[one]) if one in findings else "" for one in SHARES))


def _cell(finding: Finding) -> str:
    if not (row := finding.equal):
        return means(finding)
    direction = "▲" if row.difference > 0 else "▼"
    mark = {ONLY_LENGTH: "=", UNCLEAR: "?"}.get(row.verdict, direction)
    return f"{means(finding)} {mark}" + "†" * finding.is_fragile


def _print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    app()
