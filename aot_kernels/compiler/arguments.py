"""The types of the kernels' run-time arguments. csrc/plan/arguments.h has a class of the same name for each.

A kernel's annotations are the only declaration of its arguments. The C++ structs, the places at which they are packed
and Triton's signature all come from them, and the compiler checks those places against the PTX.
"""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

SCRATCH_POINTERS = 2  # Triton appends these to every kernel. None uses them, and the launcher passes nulls


class Type:
    scalar = "i32"
    count: int | None = None  # the length of the tuple that the kernel gets, if it gets one


class Int(Type):
    pass


class Address(Type):
    scalar = "i64"


class Offset(Type):
    scalar = "i64"


class Pair(Type):
    scalar, count = "i64", 2


class Quad(Type):
    count = 4


class Casting(Type):
    """See `casts.convert`."""

    count = 2


class Divisor(Type):
    """See `addressing.quotient_and_remainder`."""

    count = 3


class Pattern(Type):
    """An element's bits, repeated to 16 bytes."""

    scalar, count = "u32", 4


class Walk(Type):
    """See Note [Walks]. Its length follows from the variant's rank."""


class Walks(Type):
    """See Note [Walking together]. Its length follows from the variant's rank and sides."""


class LongWalk(Type):
    """See Note [Long walks]. Its length follows from the variant's rank."""

    scalar = "i64"


class Mask(Type):
    """Where a dense mask lies, and which of its bits count. kernels/compact.py names the values."""

    scalar, count = "i64", 6


class Keys(Type):
    """See Note [Keys]. There is one for each side of the variant after the second."""

    scalar, values_per_key = "i64", 5


class Rules(Type):
    """See Note [Rules]. Its length follows from the variant's rank."""

    words_per_dim = 15


class Slide(Type):
    """How windows slide along one axis.

    The numbers of positions and of taps, as divisors; stride, dilation and padding; the source's last index and stride.
    """

    count = 11


class Spread(Type):
    """See Note [Spreads]."""

    count = 19


class Terms(Type):
    """Where the terms of an ordered sum lie, and how they are added. kernels/ordered_sum.py names the values."""

    scalar, count = "i64", 12


class Table(Type):
    """See Note [Table argument]. Its size is the variant's."""

    scalar = "i64"


Declared = Mapping[str, type[Type]]


@dataclass(frozen=True)
class Field:
    name: str
    scalar: str
    count: int | None
    offset: int  # in bytes, as is `size`
    size: int

    @property
    def end(self) -> int:
        return self.offset + self.size

    @property
    def triton_type(self) -> str | tuple[str, ...]:
        return self.scalar if self.count is None else (self.scalar,) * self.count

    @property
    def places(self) -> list[tuple[int, int]]:
        """The offset and size of each of its PTX parameters."""
        size = self.size // (self.count or 1)
        return [(offset, size) for offset in range(self.offset, self.end, size)]


def declared_by(kernel: Any) -> Declared:
    """A kernel's run-time arguments. Those in capitals are compile-time constants."""
    annotations = inspect.get_annotations(kernel.fn)
    declared = {name: annotations.get(name) for name in kernel.arg_names if not name.isupper()}
    for name, kind in declared.items():
        if kind not in Type.__subclasses__():
            raise TypeError(f"{kernel.fn.__name__}'s argument {name} needs a type from {__name__}, but has {kind}")
    return {name: annotations[name] for name in declared}


def lay_out(declared: Declared, rank: int = 1, table_bytes: int = 0, sides: int = 0) -> list[Field]:
    counts = {
        Walk: 4 * rank - 2,
        Walks: (sides + 2) * rank - 2,
        LongWalk: 3 * rank - 2,
        Keys: Keys.values_per_key * (sides - 2),
        Rules: Rules.words_per_dim * rank,
    }
    fields, end = [], 0
    for name, kind in declared.items():
        width = int(kind.scalar[1:]) // 8
        count = counts.get(kind, kind.count)
        size = table_bytes if kind is Table else width * (count or 1)
        fields.append(Field(name, kind.scalar, count, end + -end % width, size))
        end = fields[-1].end
    return fields


def word_offsets(declared: Declared) -> list[int]:
    """Where each field of a record in a table starts, and then where the record ends."""
    fields = lay_out(declared)
    return [field.offset // 4 for field in fields] + [fields[-1].end // 4]
