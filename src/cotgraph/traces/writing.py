from functools import partial

from cotgraph.row_files import write_table

write_traces = partial(write_table, replace=True)
