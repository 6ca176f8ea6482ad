"""Small differentiable functions that between them use every op."""


def write(x, view, change):
    """Changes a view of an intermediate in place, and returns the whole."""
    whole = x * 2
    change(view(whole))
    return whole


def foreach(ops, x, y):
    first, second = x * 2, x.new_zeros(3)
    ops._foreach_copy_([first[0], second], [y, x[1]])
    return first + second


# Each takes a namespace of ops, x of size [2, 3] and y of size [3].
FUNCTIONS = {
    "as_strided_distinct": lambda ops, x, y: ops.as_strided_copy(x, [2, 2], [1, 3], 1),
    "as_strided_of_transposed": lambda ops, x, y: ops.as_strided_copy((x * 2).T, [2], [4]),
    "as_strided_overlapping": lambda ops, x, y: ops.as_strided_copy(x, [3, 3], [1, 1]),
    "as_strided_of_a_slice": lambda ops, x, y: ops.as_strided_copy((x * 2)[1], [2], [1]),
    "lift_fresh_copy": lambda ops, x, y: ops.lift_fresh_copy(x.T),
    "clone": lambda ops, x, y: ops.clone(x.T),
    "split": lambda ops, x, y: tuple(ops.split_with_sizes_copy(x, [2, 0, 1], -1)),
    "split_one_piece_used": lambda ops, x, y: ops.split_with_sizes_copy(x, [1, 2], 1)[1],
    "zero": lambda ops, x, y: ops.zero(x) + y,
    "fill": lambda ops, x, y: ops.fill.Scalar(x, 2) * y,
    "zero_view": lambda ops, x, y: write(x, lambda t: t[:, 1], ops.zero_),
    "fill_view": lambda ops, x, y: write(x, lambda t: t[0], lambda t: ops.fill_.Scalar(t, 3)),
    "copy_number": lambda ops, x, y: write(x, lambda t: t[0], lambda t: ops.copy_.float(t, 0.5)),
    "copy_broadcast": lambda ops, x, y: ops.copy_(x * 2, y),
    "copy_view": lambda ops, x, y: write(x, lambda t: t[1], lambda t: ops.copy_(t, y * y)),
    "copy_into_a_constant": lambda ops, x, y: ops.copy_(x.new_zeros(2, 3), y),
    "copy_from_a_constant": lambda ops, x, y: write(x, lambda t: t[1], lambda t: ops.copy_(t, x.new_ones(3))),
    "cat": lambda ops, x, y: ops.cat([x, x.new_zeros(0), y[None], x.new_ones(1, 3)], -2),
    "stack": lambda ops, x, y: ops.stack([x[0], y], 1) + ops.stack([x[1], y]).T,
}
OURS_ONLY = {"foreach": foreach}


def split_out(ops, x, y):
    pieces = [y.new_empty(1), y.new_empty(2)]
    ops.split_with_sizes_copy(y, [1, 2], out=pieces)
    return pieces[1] + x[0, :2]


# The forms that have no derivative.
OUT_FORMS = {
    "as_strided_copy": lambda ops, x, y: ops.as_strided_copy(x, [3], [2], out=y.new_empty(3)) + y,
    "lift_fresh_copy": lambda ops, x, y: ops.lift_fresh_copy(x, out=x.new_empty(2, 3)) + y,
    "zero": lambda ops, x, y: ops.zero(x, out=x * 2) + y,
    "cat": lambda ops, x, y: ops.cat([x, x], out=x.new_empty(4, 3)) + y,
    "split": split_out,
    "copy": lambda ops, x, y: ops.copy(x, y) + x,
}
