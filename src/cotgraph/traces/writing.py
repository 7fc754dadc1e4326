"""Traces to a plain-field file, which reads back as the same traces."""

from pathlib import Path

import pandas as pd

from cotgraph.row_files import write_csv
from cotgraph.saving import replacing

ENDINGS = (".jsonl", ".json", ".parquet", ".csv", ".tsv")


def write_traces(traces: pd.DataFrame, path: Path) -> None:
    with replacing(path) as draft:
        match ending := path.suffix.lower():
            case ".parquet":
                traces.to_parquet(draft, index=False)
            case ".csv" | ".tsv":
                write_csv(traces, draft, "," if ending == ".csv" else "\t")
            case _:
                traces.to_json(
                    draft,
                    orient="records",
                    lines=ending == ".jsonl",
                    force_ascii=False,
                    double_precision=15,
                )
