"""The reference meaning of every op, on xDSL's interpreter.

`entry` is the way in, and `machine` runs regions and calls. The other modules each give the ops of
a dialect or two their meaning; a new op gets its own there, or in a class of `entry.MEANINGS`.
`translation` strings the meanings of a block's ops together. `races` watches a run for data races.

It shares no arithmetic with the compiler, evaluates strictly, and runs parallel work in order. What
the dialects leave undefined, such as a read outside a buffer, is an error here.

    integer, index    int, signed; an i1 is 0 or 1        fa.array     list
    float             np.float32 or np.float64            tuple        tuple
    fn.closure        machine.Closure                     place.buffer buffers.Buffer
    memref            buffers.View                        records      records.RecordBuffer, or None
    place.split       ranks.Split
"""
