"""A page that shows a compilation: the source, each pass's diff and time, remarks, and the code.

recording    watches a compilation, and keeps its `stages`
templates    prints IR without names; `listings` names its values alike at every stage
edits        the difference between two stages, from an `alignment` of their lines
code         the target's text, and the source line of each of its lines
page         packs the stages with the style and the scripts of `assets`
"""
