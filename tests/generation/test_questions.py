import datasets
import pytest

from cotgraph import CotgraphError, read_traces
from cotgraph.generation.questions import Question, draw, read_questions
from tests.tiny import write_jsonl

LOGIC = {
    "inputs": "Owls.",
    "multiple_choice_targets": ["Left.", "Right."],
    "multiple_choice_scores": [0, 1],
}
HUB = {
    "gsm8k": (
        "openai/gsm8k",
        "main",
        "test",
        {"question": "Q", "answer": "2+2\n#### 4"},
        Question("Q", "4"),
    ),
    "math500": (
        "HuggingFaceH4/MATH-500",
        None,
        "test",
        {"problem": "Q", "solution": "S", "answer": "\\pi"},
        Question("Q", "\\pi"),
    ),
    "aime2024": (
        "HuggingFaceH4/aime_2024",
        None,
        "train",
        {"problem": "Q", "answer": "033"},
        Question("Q", "033"),
    ),
    "strategyqa": (
        "ChilleD/StrategyQA",
        None,
        "test",
        {"question": "Q", "answer": False},
        Question("Q", "no"),
    ),
    "logical-deduction": (
        "tasksource/bigbench",
        "logical_deduction",
        "validation",
        LOGIC,
        Question("Owls.\nWhich of these is true?\n(A) Left.\n(B) Right.", "B"),
    ),
}


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Has the real `datasets` library load local files wherever the hub is asked for."""
    load, asked = datasets.load_dataset, []
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)

    def load_locally(repository, configuration, **options):
        asked.append((repository, configuration))
        return load(str(tmp_path), **options)

    monkeypatch.setattr(datasets, "load_dataset", load_locally)
    return asked


@pytest.mark.parametrize("name", HUB)
def test_benchmarks_by_name(tmp_path, hub, name):
    repository, configuration, split, row, expected = HUB[name]
    for part in ("train", "test", "validation"):
        write_jsonl(
            tmp_path / f"{part}.jsonl", [row if part == split else row | {next(iter(row)): "Other"}]
        )
    assert read_questions(name) == [expected]
    assert hub == [(repository, configuration)]


def test_traces_by_data_set_id(tmp_path, hub):
    write_jsonl(
        tmp_path / "train.jsonl",
        [{"question": "Q", "thinking_trajectories": ["Hm."], "attempt": "4"}],
    )
    (trace,) = read_traces("simplescaling/s1K").itertuples()
    assert (trace.group, trace.text) == ("s1K", "<think>\nHm.\n</think>\n\n4")
    with pytest.raises(CotgraphError, match="its splits are train"):
        read_traces("simplescaling/s1K::test")


def test_a_file_with_other_names_needs_its_fields_named(tmp_path):
    (tmp_path / "q.csv").write_text("Puzzle;Key\nWhy?;042\nWhy?;042\n")
    with pytest.raises(CotgraphError, match=r"Puzzle, Key.*`question_field`"):
        read_questions(tmp_path / "q.csv")
    assert read_questions(tmp_path / "q.csv", "puzzle", "key") == [Question("Why?", "042")]
    with pytest.raises(CotgraphError, match="name a benchmark: gsm8k"):
        read_questions("gsm9k")


def test_a_subset_is_seeded_without_replacement_and_grows_with_the_limit():
    few, more = draw(range(100), 10, seed=0), draw(range(100), 60, seed=0)
    assert (len(set(few)), len(set(more))) == (10, 60)
    assert set(few) < set(more)
    assert few != draw(range(100), 10, seed=1)
