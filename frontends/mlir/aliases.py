"""A limit on aliases: sixty that each name the one before twice would fill any memory."""

import re
from functools import cached_property

from xdsl.dialects.builtin import LocationAttr
from xdsl.parser import Parser

from gpuopt.support.limits import MAX_SOURCE_BYTES

_NAME = re.compile(r"[#!][\w$.-]+")


class AliasParser(Parser):
    @cached_property
    def _lengths(self) -> dict[str, int]:
        """Of each alias, with those in it written out."""
        return {}

    def _parse_alias_def(self) -> None:
        start, name = self.pos, self._current_token.text
        super()._parse_alias_def()  # type: ignore[no-untyped-call]
        if isinstance(self.attribute_aliases[name], LocationAttr):
            return
        text = self.lexer.input.content[start : self.pos]
        added = sum(self._lengths.get(inner, 0) for inner in _NAME.findall(text))
        if added > MAX_SOURCE_BYTES:
            limit = f"the limit of {MAX_SOURCE_BYTES >> 20} MiB"
            self.raise_error(f"the aliases in '{name}' add more than {limit}", start)
        self._lengths[name] = len(text) + added
