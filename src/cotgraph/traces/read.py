from cotgraph.traces.reading import read as read
