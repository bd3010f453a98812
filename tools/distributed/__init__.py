"""`gpu-run --distributed`: the `job`, and each rank's part of its `inputs` and `outputs`."""
