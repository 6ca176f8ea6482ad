"""What aten's CUDA kernels give where their order is fixed, computed on the CPU. It shares nothing with the library.

Each function takes an op's arguments. On a GPU, tests/ops/test_sums.py compares them with aten itself.
"""

import math

import torch
import torch.nn.functional as F


def _wide(values):
    if values.is_floating_point():
        return values.to(torch.promote_types(values.dtype, torch.float32))
    return values


def _ranks(places):
    """For each, how many equal ones come before it."""
    order = places.argsort(stable=True)
    ranks = torch.empty_like(places)
    ranks[order] = torch.arange(len(places)) - torch.searchsorted(places[order], places[order])
    return ranks


def _fused(a, b, c):
    """a * b + c, rounded once. The product of two float64 needs a second word."""
    if a.dtype == torch.float32:
        return (a.double() * b + c).float()
    wide = (a.numpy().astype("longdouble") * b.numpy() + c.numpy()).astype("float64")
    return torch.from_numpy(wide)


def one_by_one(table, places, terms, factors=None):
    """Rounds to the table's dtype after each term."""
    table, ranks = table.clone(), _ranks(places)
    for turn in ranks.argsort(stable=True).split(ranks.bincount().tolist()):
        old, new = _wide(table[places[turn]]), _wide(terms[turn])
        table[places[turn]] = (old + new if factors is None else _fused(new, factors[turn], old)).to(table.dtype)
    return table


def _in_groups(places, groups, terms, factors=None):
    """The place and the sum of each group of a place's terms."""
    count = int(groups.max()) + 1
    keys, inverse = (places * count + groups).unique(return_inverse=True)
    return keys // count, one_by_one(_wide(terms).new_zeros(len(keys)), inverse, terms, factors)


def terms_first(table, places, terms):
    return one_by_one(table, *_in_groups(places, torch.zeros_like(places), terms))


def by_lanes(table, places, terms):
    rows, inverse, counts = places.unique(return_inverse=True, return_counts=True)
    ranks = _ranks(places)
    is_whole = ranks < counts[inverse] // 32 * 32
    lanes = (inverse * 32 + ranks % 32)[is_whole]
    sums = one_by_one(_wide(terms).new_zeros(len(rows) * 32), lanes, terms[is_whole]).view(-1, 32)
    while sums.shape[1] > 1:
        sums = torch.add(*sums.chunk(2, 1))
    return one_by_one(table, rows, one_by_one(sums[:, 0], inverse[~is_whole], terms[~is_whole]))


def _numbered(shape):
    return torch.arange(math.prod(shape)).view(shape)


def index_put(table, indices, values, accumulate=True, unsafe=False):
    places = torch.ops.aten.index(_numbered(table.shape), indices)
    dims = [dim for dim, index in enumerate(indices) if index is not None]
    rest = range(dims[-1] + 1 if dims[-1] - dims[0] < len(dims) else 0, table.dim())
    length = math.prod(table.shape[dim] for dim in rest if dim not in dims)
    order = by_lanes if length == 1 else terms_first if length <= 32 else one_by_one
    return order(table.flatten(), places.flatten(), values.expand(places.shape).flatten()).view(table.shape)


def _into_rows(terms, indices, rows, padding, factors, is_by_position=False):
    table = terms.new_zeros(rows, terms.shape[1])
    is_kept = indices != padding
    if not is_kept.any():
        return table
    groups = torch.arange(len(indices)) // 32 if is_by_position else _ranks(indices) // 10
    places = _numbered(table.shape)[indices[is_kept]]
    groups, factors = (one[is_kept, None].expand(places.shape).flatten() for one in (groups, factors))
    places, sums = _in_groups(places.flatten(), groups, terms[is_kept].flatten(), factors)
    return one_by_one(table.flatten(), places, sums.to(terms.dtype)).view(table.shape)


def _shares(indices, by_frequency, like):
    _, inverse, counts = indices.unique(return_inverse=True, return_counts=True)
    return 1 / (counts[inverse] if by_frequency else torch.ones_like(indices)).to(_wide(like).dtype)


def embedding_backward(grad, indices, rows, padding, by_frequency):
    indices, terms = indices.flatten().long(), grad.reshape(-1, grad.shape[-1])
    is_by_position = len(indices) <= 3072 and not by_frequency
    terms = terms if is_by_position else _wide(terms)
    return _into_rows(terms, indices, rows, padding, _shares(indices, by_frequency, grad), is_by_position).to(
        grad.dtype
    )


def embedding_bag_backward(grad, indices, bags, sizes, _, rows, by_frequency, mode, weights, padding=-1):
    terms, factors = _wide(grad)[bags], _shares(indices, by_frequency, grad)
    terms = terms / sizes[bags, None] if mode == 1 else terms
    factors = factors if weights is None else factors * weights
    return _into_rows(terms, indices.long(), rows, padding, factors).to(grad.dtype)


def _gathered(shape, places, terms):
    """A place of -1 is none."""
    table, is_kept = terms.new_zeros(math.prod(shape)), places >= 0
    return (terms_first(table, places[is_kept], terms[is_kept]) if is_kept.any() else table).view(shape)


def upsample_backward(grad, sizes, shape, *factors, is_exact=False):
    places = _numbered(shape)
    for dim, (size, factor) in enumerate(zip(sizes, (*factors, None, None, None), strict=False), 2):
        scale = torch.tensor(factor) if factor and factor > 0 else torch.tensor(float(size)) / shape[dim]
        starts = (torch.arange(shape[dim] + 1) * scale.double() - 0.5 * is_exact).float().ceil()
        owners = torch.searchsorted(starts, torch.arange(size), right=True) - 1
        places = torch.cat([places, torch.full_like(places.narrow(dim, 0, 1), -1)], dim).index_select(dim, owners)
    return _gathered(shape, places, grad)


def col2im(columns, plane, taps, *numbers):
    shape = (*columns.shape[:-2], columns.shape[-2] // math.prod(taps), *plane)
    places = F.unfold(_numbered(shape).double() + 1, taps, *numbers).long() - 1
    return _gathered(shape, places.mT, columns.mT)


def unfold_backward(grad, shape, dim, size, step):
    table = grad.new_zeros(shape)
    if step >= size:
        table.unfold(dim, size, step).copy_(grad)
        return table
    return one_by_one(table.flatten(), _numbered(shape).unfold(dim, size, step).flatten(), grad.flatten()).view(shape)


def index_add(table, dim, index, source, alpha=1):
    """For terms whose sum is exact. The CPU does not round their product with alpha."""
    return table.index_add(dim, index, source * torch.full((2,), alpha, dtype=source.dtype)[0])


def reference_for(op):
    """Or None if the CPU's kernel gives the same."""
    if "upsample" in op and "backward" in op:
        return lambda *arguments: upsample_backward(*arguments, is_exact="exact" in op)
    return {
        "_index_put_impl_": index_put,
        "embedding_dense_backward": embedding_backward,
        "_embedding_bag_dense_backward": embedding_bag_backward,
        "col2im": col2im,
        "unfold_backward": unfold_backward,
        "index_add": index_add,
        "index_add_": index_add,
    }.get(op)
