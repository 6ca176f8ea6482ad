"""Small programs that between them call every op, for the tests of TorchScript, torch.compile and export.

Each takes a 6 x 8 tensor, leaves it alone, and returns one tensor. TorchScript can compile them all.
"""

import torch

import gemscopy


def as_strided_copy(x):
    return gemscopy.as_strided_copy(x, [4, 3], [1, 8], 2) + torch.ops.gemscopy.as_strided_copy(x, [3], [5])


def as_strided_copy_of_a_slice(x):
    return gemscopy.as_strided_copy((x * 2).view(-1)[5:8], [2], [1], 0)


def as_strided_copy_out(x):
    out = x.new_zeros(3, 4)
    gemscopy.as_strided_copy(x, [4, 3], [1, 8], out=out.t())
    return out


def copy_(x):
    y = x * 2
    gemscopy.copy_(y[1:3, ::2], (x + 1)[4, 2:6].half())
    return y


def copy_overloads(x):
    y = x * 2
    torch.ops.gemscopy.copy_(y[0], 7)
    torch.ops.gemscopy.copy_(y[1], 0.5)
    torch.ops.gemscopy.copy_(y[2], x[5])
    return y


def copy(x):
    return torch.ops.gemscopy.copy((x * 2)[1:5, 3::2], x[0, :3]) + 1


def lift_fresh_copy(x):
    return gemscopy.lift_fresh_copy((x + 1)[1:, 1:].t()).view(-1)


def lift_fresh_copy_out(x):
    out = x * 3
    gemscopy.lift_fresh_copy(x[:2], out=out[3:5])
    return out


def clone(x):
    return gemscopy.clone((x + 1)[1:].t()) + gemscopy.clone(x[1:].t(), memory_format=torch.contiguous_format)


def zero(x):
    return gemscopy.zero(x.t()) + x.t()


def zero_out(x):
    out = x + 1
    gemscopy.zero(x[0], out=out[2])
    return out


def zero_and_fill_(x):
    y = x + 1
    gemscopy.zero_(y[:, 1])
    gemscopy.fill_(y[1:, 4:6], -3)
    return y + torch.ops.gemscopy.fill(x, 1)


def split(x):
    pieces = gemscopy.split_with_sizes_copy((x * 2)[1:], [3, 0, 5], 1)
    return pieces[0] + pieces[2][:, 2:]


def split_out(x):
    out = x + 1
    gemscopy.split_with_sizes_copy(x, [2, 4], 0, out=[out[4:], out[:4]])
    return out


def cat(x):
    return gemscopy.cat([x.half(), (x * 2)[:, 3:]], 1)


def cat_out(x):
    out = x.new_zeros(6, 11)
    gemscopy.cat([x, x[:, :2]], 1, out=out[:, 1:])
    return out


def stack(x):
    return gemscopy.stack([x, x * 2], 1) + gemscopy.stack([x, x], -1).transpose(1, 2)


def foreach_copy_(x):
    first, second = x + 1, x.new_zeros(8, 6)
    gemscopy.foreach_copy_([first[0], second], [x[3], x.t()])
    return first + second.t()


PROGRAMS = {name: value for name, value in list(globals().items()) if getattr(value, "__module__", None) == __name__}


class Everything(torch.nn.Module):
    def forward(self, x):
        results = [
            as_strided_copy(x), as_strided_copy_of_a_slice(x), as_strided_copy_out(x), copy_(x), copy_overloads(x),
            copy(x), lift_fresh_copy(x), lift_fresh_copy_out(x), clone(x), zero(x), zero_out(x), zero_and_fill_(x),
            split(x), split_out(x), cat(x), cat_out(x), stack(x), foreach_copy_(x),
        ]  # fmt: skip
        return torch.cat([result.flatten() for result in results])


HAS_TORCHSCRIPT = hasattr(torch.jit, "script")  # torch 2.16 has dropped it from Python
