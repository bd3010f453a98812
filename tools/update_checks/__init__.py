"""`gpu-update-checks`: writes a lit test's CHECK lines from what its RUN lines print.

`running` has lit run the test and keeps what reaches filecheck. `formats` cuts that into functions,
`patterns` turns each into directives, `sharing` picks their prefixes, and `layout` puts them into
the file. `updating` repeats this until the file no longer changes.
"""
