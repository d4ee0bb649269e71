# The columns that one dataset's triggers name, as bodies for Honeycomb's Columns API. Only our metrics are numbers.
[.[$dataset][].query | (.breakdowns[]?, (.. | .column? | strings))] | unique[]
| { key_name: ., type: (if startswith("claude_code.health.") then "float" else "string" end) }
