# No rules: every document is kept, except for duplicates.
keep: {}
