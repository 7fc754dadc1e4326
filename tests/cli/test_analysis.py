import inspect
import io
import json
import subprocess
import sys

import pytest

import cotgraph
from cotgraph import extras
from cotgraph.cli import app, main
from tests.tiny import make_traces, write_jsonl


def run_cli(capsys, *arguments):
    status = main([str(argument) for argument in arguments])
    return status, *capsys.readouterr()


def test_import_and_help_load_nothing_heavy():
    script = (
        "import sys, cotgraph; from cotgraph.cli import app, main\n"
        "for command in ['--help', *app]: main([command, '--help'])\n"
        "main(['graphs', 'train', '--help'])\n"
        "sys.exit(' '.join({'torch', 'pandas', 'numpy', 'transformers'} & set(sys.modules)) or 0)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.DEVNULL)


def test_every_command_has_a_function_and_every_export_exists():
    commands = {name for name in app if not name.startswith("-")} - {"graphs", "questions"}
    assert commands | {"by_question"} <= set(cotgraph.__all__)
    assert all(callable(getattr(cotgraph, name)) for name in cotgraph.__all__)


def test_a_terminal_with_few_characters_still_gets_its_results(tmp_path, tiny_run, monkeypatch):
    path = write_jsonl(tmp_path / "推理.jsonl", [{"question": "几?", "text": "四。"}])
    for name in ("stdout", "stderr"):
        errors = "strict" if name == "stdout" else "backslashreplace"  # As Python sets them.
        monkeypatch.setattr(sys, name, io.TextIOWrapper(io.BytesIO(), "cp1252", errors))
    assert main(["read", str(path)]) == main(["compare", str(tiny_run.folder)]) == 0
    sys.stdout.flush()
    printed = sys.stdout.buffer.getvalue().decode("cp1252")
    assert "\\u63a8\\u7406" in printed
    assert "reasoning" in printed


def test_analyze_prints_results_to_stdout_and_notices_to_stderr(
    capsys, tmp_path, tiny_model, trace_files
):
    command = [
        "analyze",
        *trace_files,
        "--out",
        tmp_path,
        "--model",
        tiny_model,
        "--k",
        6,
        "--k",
        9,
    ]
    status, out, err = run_cli(capsys, *command)
    assert status == 0
    assert "reasoning against base: paired on 30 questions" in out
    assert out.index("accuracy") < out.index("cycle_count")
    assert out.endswith(f"Report: {tmp_path / 'report.html'}\n")
    assert "base.jsonl: 30 traces, " in err
    assert "tokens/s" in err

    _, out, _ = run_cli(capsys, *command, "--json")
    assert [(row["k"], row["group"]) for row in json.loads(out)][:3] == [
        (6, "base"),
        (6, "reasoning"),
        (9, "base"),
    ]


def test_compare_as_a_table_and_as_json(capsys, tiny_run):
    _, out, _ = run_cli(capsys, "compare", tiny_run.folder, "--baseline", "reasoning")
    assert "base against reasoning" in out
    assert "at depth 1, k = 12" in out
    assert len(out.splitlines()) < 45
    _, out, _ = run_cli(capsys, "compare", tiny_run.folder, "--json")
    assert len(json.loads(out)) == len(tiny_run.comparison)


def test_users_text_cannot_drive_the_terminal(capsys, tmp_path, tiny_model):
    nasty = "[bold]x[/] :smile: \x1b]0;title\x07"
    path = write_jsonl(
        tmp_path / "t.jsonl", make_traces(5, group=nasty) + make_traces(5, group="../other")
    )
    for command in (
        ["read", path],
        ["analyze", path, "--out", tmp_path / "run", "--model", tiny_model],
    ):
        _, out, err = run_cli(capsys, *command)
        assert r"[bold]x[/] :smile: \x1b]0;title\x07" in out
        assert "\x1b" not in out + err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["run", "t.jsonl"]


def test_bad_input_exits_with_a_message(capsys, tmp_path, trace_files):
    assert run_cli(capsys, "read", tmp_path / "absent.csv")[:2] == (1, "")
    status, _, err = run_cli(capsys, "analyze", trace_files[0], "--out", tmp_path, "--depth", 27)
    assert status == 2
    assert "--depth cannot be 27. Input should be less than or equal to 1." in err


def test_the_demo_runs_the_real_observer_and_finds_the_loops(capsys, tmp_path):
    status, out, err = run_cli(capsys, "demo", "--out", tmp_path)
    run = cotgraph.open_run(tmp_path)
    assert (status, "model-written illustrations" in err, str(run.report) in out) == (0, True, True)
    assert run.vectors(layer=27).shape == (len(run.steps), 576)
    # A loop crowds onto few nodes. Whether that shows as revisits or as a stall is up to the seed.
    crowded = (run.metrics["steps"] / run.metrics["nodes"]).nlargest(2).index
    assert set(crowded) == set(run.traces.index[run.traces["truncated"]])


def test_a_forgotten_option_is_named(capsys, trace_files):
    assert "--out is required" in run_cli(capsys, "analyze", trace_files[0])[2]


def test_functions_list_their_options():
    assert inspect.signature(cotgraph.analyze).parameters["k"].default == [200]
    assert "codebook: `shared` by all groups" in cotgraph.analyze.__doc__


@pytest.mark.parametrize(
    ("module", "extra", "command"),
    [
        ("datasets", "generate", "read some/data-set"),
        ("openai", "generate", "label RUN --model m --base-url http://127.0.0.1:1/v1"),
        ("trl", "finetune", "finetune TRACES --model m --out OUT"),
        ("ray", "ray", "analyze TRACES --out RUN --depth 0.25 --ray-address 127.0.0.1:1"),
    ],
)
def test_a_missing_extra_is_named(
    capsys, monkeypatch, tmp_path, run_copy, trace_files, module, extra, command
):
    monkeypatch.setattr(extras, "find_spec", lambda name: name != module)
    places = {"TRACES": trace_files[0], "RUN": run_copy.folder, "OUT": tmp_path / "out"}
    status, _, err = run_cli(capsys, *(places.get(word, word) for word in command.split()))
    assert (status, f'pip install "cotgraph[{extra}]"' in err) == (1, True)


def test_an_error_names_a_flag_or_a_keyword_as_the_caller_would(capsys, trace_files):
    assert (
        "--baseline nobody is" in run_cli(capsys, "compare", *trace_files, "--baseline=nobody")[2]
    )
    with pytest.raises(cotgraph.CotgraphError, match="`baseline` nobody is"):
        cotgraph.compare(*trace_files, baseline="nobody")


def test_a_change_of_direction_is_spelled_out(capsys, tmp_path):
    path = write_jsonl(tmp_path / "t.jsonl", make_traces(2, group="a\u202eb"))
    assert r"a\u202eb" in run_cli(capsys, "read", path)[1]


@pytest.mark.parametrize("is_begun", [False, True])
def test_ctrl_c_promises_only_what_is_kept(capsys, monkeypatch, tmp_path, trace_files, is_begun):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("cotgraph.analysis.analyze.analyze_and_tell", interrupt)
    out = tmp_path if is_begun else tmp_path / "run"
    status, _, err = run_cli(capsys, "analyze", *trace_files, "--out", out)
    assert (status, "Stopped." in err, "goes on" in err) == (130, True, is_begun)


def test_the_text_is_answered_and_reported_before_an_observer_is_sought(
    capsys, tmp_path, trace_files
):
    (tmp_path / "no-model").mkdir()
    options = ["--out", tmp_path / "run", "--model", tmp_path / "no-model"]
    status, out, _ = run_cli(capsys, "analyze", *trace_files, *options)
    assert (status, "reasoning against base" in out) == (1, True)
    assert (tmp_path / "run/report.html").exists()


def test_help_begins_with_the_options_that_are_most_used(capsys):
    shown = run_cli(capsys, "score", "--help")[1]
    marks = ["│ --out", "│ --where", "│ --json", "│ --workers", "Shared options", "│ --text-field"]
    assert sorted(marks, key=shown.index) == marks
