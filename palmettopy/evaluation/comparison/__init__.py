"""Compare topic models. Two entry points share one engine.

    runs (`run_files`, `loading`, `validation`) × columns (`columns`, `metrics`) → `evaluator` → `ranking`

`summary` is `Index.compare`, for single models. `tabulation` builds the `ResultsTable` of `palmettopy.compare`.
"""
