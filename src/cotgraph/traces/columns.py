from cotgraph.traces.reading import ORIGIN_COLUMNS as ORIGIN_COLUMNS
