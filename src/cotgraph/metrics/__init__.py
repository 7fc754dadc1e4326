"""The table of metrics, and traces to their values in memory.

    split (steps, parts) -> annotations (sentences, loops) -> chosen_steps -> table -> values

`measuring` is the way in. `measure` is the public function, for paths that users bring.
"""
