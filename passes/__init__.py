"""The passes, grouped by stage. `pipelines` is the table of contents."""
