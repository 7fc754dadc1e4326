"""Serves commit 1a3809b's observer, in a process of its own with that commit on the path.

It answers each pickled list of traces on standard input with their vectors.
"""

import pickle
import sys

from cotgraph.observer.passage import Passage

from cotgraph.observer.loading import describe_observer, load_observer

model, layer = sys.argv[1], int(sys.argv[2])
observer = load_observer(describe_observer(model), device="cpu")
while sys.stdin.buffer.peek(1):
    traces = [Passage(*fields) for fields in pickle.load(sys.stdin.buffer)]
    pickle.dump(observer.read(traces, [layer]).vectors[layer], sys.stdout.buffer)
    sys.stdout.flush()
