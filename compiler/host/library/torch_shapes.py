"""torch's functions that move elements without changing them."""

import math

import _host
import torch


def _axis(dim, rank):
    if not -max(rank, 1) <= dim < max(rank, 1):
        raise IndexError(f"axis {dim} is out of range for a tensor with {rank} axes")
    return dim % max(rank, 1)


def _sizes(sizes):
    return list(sizes[0] if len(sizes) == 1 and isinstance(sizes[0], (tuple, list)) else sizes)


def _along(input, dim, index):
    return (slice(None),) * _axis(dim, input.ndim) + (index,)


def clone(input, memory_format=None):
    return input.to(copy=True, memory_format=memory_format)


def detach(input):
    return _host.set_grad(input[...], False, True)


def is_floating_point(input):
    return input.dtype.is_floating_point


def is_complex(input):
    return False


def transpose(input, dim0, dim1):
    axes = list(range(input.ndim))
    axes[dim0], axes[dim1] = axes[dim1], axes[dim0]
    return input.permute(axes)


swapaxes = swapdims = transpose


def t(input):
    if input.ndim > 2:
        raise RuntimeError(f"t() takes at most 2 axes, not {input.ndim}")
    return input.T


def movedim(input, source, destination):
    axes = list(range(input.ndim))
    axes.insert(_axis(destination, input.ndim), axes.pop(source))
    return input.permute(axes)


moveaxis = movedim


def unsqueeze(input, dim):
    return input[(slice(None),) * _axis(dim, input.ndim + 1) + (None,)]


def squeeze(input, dim=None):
    axes = range(input.ndim) if dim is None else [_axis(axis, input.ndim) for axis in _sizes([dim])]
    return input[tuple([0 if n == 1 and axis in axes else slice(None) for axis, n in enumerate(input.shape)])]


def flatten(input, start_dim=0, end_dim=-1):
    start, end = _axis(start_dim, input.ndim), _axis(end_dim, input.ndim) + 1
    if input.ndim > 0 and end == start + 1:
        return input
    return input.reshape(input.shape[:start] + (math.prod(input.shape[start:end]),) + input.shape[end:])


def diff(input, n=1, dim=-1, prepend=None, append=None):
    if prepend is not None or append is not None:
        input = cat([part for part in (prepend, input, append) if part is not None], dim)
    for _ in range(min(n, input.shape[dim])):
        later, earlier = input[_along(input, dim, slice(1, None))], input[_along(input, dim, slice(-1))]
        input = later != earlier if input.dtype == torch.bool else later - earlier
    return input


def ravel(input):
    return flatten(input.contiguous())


def unflatten(input, dim, sizes):
    axis = _axis(dim, input.ndim)
    return input.view(input.shape[:axis] + tuple(sizes) + input.shape[axis + 1 :])


def narrow(input, dim, start, length):
    start = start + input.shape[dim] if start < 0 else start
    if not 0 <= start <= start + length <= input.shape[dim]:
        raise RuntimeError(f"{length} elements from {start} do not fit an axis of {input.shape[dim]}")
    return input[_along(input, dim, slice(start, start + length))]


def select(input, dim, index):
    return input[_along(input, dim, index)]


def unbind(input, dim=0):
    return tuple([select(input, dim, index) for index in range(input.shape[dim])])


def split(input, split_size, dim=0):
    if isinstance(split_size, int):
        length = input.shape[dim]
        split_size = [min(split_size, length - start) for start in range(0, max(length, 1), split_size)]
    if sum(split_size) != input.shape[dim]:
        raise RuntimeError(f"the parts {split_size} do not add up to {input.shape[dim]}")
    return tuple([narrow(input, dim, sum(split_size[:i]), size) for i, size in enumerate(split_size)])


def chunk(input, chunks, dim=0):
    if input.shape[dim] == 0:
        return split(input, [0] * chunks, dim)
    return split(input, max(1, -(-input.shape[dim] // chunks)), dim)


def diagonal(input, offset=0, dim1=0, dim2=1):
    rest = [axis for axis in range(input.ndim) if axis not in (dim1 % input.ndim, dim2 % input.ndim)]
    corner = input.permute(rest + [dim1, dim2])[..., max(-offset, 0) :, max(offset, 0) :]
    strides = corner.stride()
    return corner.as_strided(corner.shape[:-2] + (min(corner.shape[-2:]),), strides[:-2] + (sum(strides[-2:]),))


def diag(input, diagonal=0):
    if input.ndim == 2:
        return input.diagonal(diagonal).clone()
    result = input.new_zeros([len(input) + abs(diagonal)] * 2)
    result.diagonal(diagonal).copy_(input)
    return result


def unfold(input, dimension, size, step):
    shape, strides = list(input.shape) + [size], list(input.stride()) + [input.stride(dimension)]
    axis = _axis(dimension, input.ndim)
    if size > shape[axis]:
        raise RuntimeError(f"a window of {size} does not fit an axis of {shape[axis]}")
    shape[axis], strides[axis] = (shape[axis] - size) // step + 1, strides[axis] * step
    return input.as_strided(shape, strides)


def broadcast_shapes(*shapes):
    return _host.broadcast_shapes(*shapes)


def broadcast_tensors(*tensors):
    shape = _host.broadcast_shapes(*[tensor.shape for tensor in tensors])
    return tuple([tensor.expand(shape) for tensor in tensors])


def meshgrid(*tensors, indexing="ij"):
    tensors = _sizes(tensors)
    if any([row.dtype != tensors[0].dtype or row.ndim > 1 for row in tensors]):
        raise RuntimeError("meshgrid takes vectors of one type")
    grids = broadcast_tensors(*[row[(...,) + (None,) * (len(tensors) - 1 - i)] for i, row in enumerate(tensors)])
    return tuple([grid.transpose(0, 1) for grid in grids]) if indexing == "xy" and len(grids) > 1 else grids


def repeat(input, *repeats):
    repeats = _sizes(repeats)
    if len(repeats) < input.ndim:
        raise RuntimeError(f"repeat needs a count for each of {input.ndim} axes")
    shape = [1] * (len(repeats) - input.ndim) + list(input.shape)
    spaced = input.reshape([n for length in shape for n in (1, length)])
    spread = spaced.expand([n for pair in zip(repeats, shape) for n in pair])
    return spread.clone(torch.contiguous_format).view([count * length for count, length in zip(repeats, shape)])


def tile(input, *dims):
    dims = _sizes(dims)
    return repeat(input, [1] * (input.ndim - len(dims)) + dims)


def repeat_interleave(input, repeats, dim=None, output_size=None):
    input, axis = (input.flatten(), 0) if dim is None else (input, _axis(dim, input.ndim))
    if isinstance(repeats, torch.Tensor) and repeats.numel() > 1:
        if repeats.shape != (input.shape[axis],):
            raise RuntimeError(f"{repeats.numel()} counts do not fit an axis of {input.shape[axis]}")
        sources = (torch.arange(repeats.sum().item())[:, None] >= repeats.cumsum(0)).sum(1)
        return index_select(input, axis, sources)
    spread = input.unsqueeze(axis + 1).expand(input.shape[: axis + 1] + (int(repeats),) + input.shape[axis + 1 :])
    return spread.clone(torch.contiguous_format).flatten(axis, axis + 1)


def cat(tensors, dim=0):
    dtype = _host.result_type(*[tensor.new_empty(1) for tensor in tensors])
    given = tensors
    tensors = [tensor for tensor in tensors if tensor.shape != (0,)] or tensors
    shape = list(tensors[0].shape)
    shape[dim] = sum([tensor.shape[dim] for tensor in tensors])
    result = tensors[0].new_in_format_of(given, shape, 0, dtype)
    start = 0
    for tensor in tensors:
        part = narrow(result, dim, start, tensor.shape[dim])
        if part.shape != tensor.shape:
            raise RuntimeError(f"cannot join the shapes {tensors[0].shape} and {tensor.shape} along axis {dim}")
        part.copy_(tensor)
        start += tensor.shape[dim]
    return result


concat = concatenate = cat


def stack(tensors, dim=0):
    shape = list(tensors[0].shape)
    if any([list(tensor.shape) != shape for tensor in tensors]):
        raise RuntimeError("stack takes tensors of one shape")
    axis = _axis(dim, len(shape) + 1)
    if axis == len(shape):
        return cat([tensor.unsqueeze(axis) for tensor in tensors], axis)
    return cat(tensors, axis).view(shape[:axis] + [len(tensors)] + shape[axis:])


def vstack(tensors):
    return cat([tensor.reshape(1, -1) if tensor.ndim < 2 else tensor for tensor in tensors])


def hstack(tensors):
    return cat(tensors, min(1, tensors[0].ndim - 1))


def flip(input, *axes, dims=None):
    strides, offset = list(input.stride()), input.storage_offset()
    for axis in _sizes(axes) if dims is None else dims:
        offset += (input.shape[axis] - 1) * strides[axis]
        strides[axis] = -strides[axis]
    flipped = input.as_strided(input.shape, strides, offset).clone(torch.contiguous_format)
    return flipped if input.is_contiguous() else torch.empty_like(input).copy_(flipped)


def roll(input, shifts, dims=None):
    if dims is None:
        return roll(input.flatten(), shifts, 0).view(input.shape)
    for shift, dim in zip(_sizes([shifts]), _sizes([dims])):
        cut = -shift % max(input.shape[dim], 1)
        input = cat([narrow(input, dim, cut, input.shape[dim] - cut), narrow(input, dim, 0, cut)], dim)
    return input


def _diagonals(input):
    return torch.arange(input.shape[-1]) - torch.arange(input.shape[-2])[:, None]


def tril(input, diagonal=0):
    return input.masked_fill(_diagonals(input) > diagonal, 0)


def triu(input, diagonal=0):
    return input.masked_fill(_diagonals(input) < diagonal, 0)


def take(input, index):
    return _host.apply("take", input.dtype, index.shape, input, index)


def put(input, index, source):
    values = torch.as_tensor(source, dtype=input.dtype).expand(index.shape)
    return _host.apply("put", input.dtype, input.shape, input, index, values)


def index_select(input, dim, index):
    index = index.masked_fill(index < 0, input.shape[dim])  # Unlike indexing, it does not count from the end.
    return input[_along(input, dim, index.reshape(-1))].contiguous()


def _positions_along(input, dim, index):
    axis = _axis(dim, input.ndim)
    places = torch.arange(input.numel()).view(input.shape)
    corner = places[tuple([slice(1 if i == axis else length) for i, length in enumerate(index.shape)])]
    index = index.long()
    strays = (index < 0) | (index >= input.shape[axis])
    return (corner + index * places.stride(axis)).masked_fill(strays, input.numel())


def gather(input, dim, index):
    return take(input, _positions_along(input, dim, index))


def take_along_dim(input, indices, dim):
    shape = [indices.shape[i] if i == dim % input.ndim else length for i, length in enumerate(input.shape)]
    return gather(input, dim, indices.expand(shape))


def scatter(input, dim, index, src=None, value=None):
    if isinstance(src, torch.Tensor):
        src = src[tuple([slice(length) for length in index.shape])]
    return put(input, _positions_along(input, dim, index), value if src is None else src)


def index_copy(input, dim, index, source):
    return input.stored_by_index(_along(input, dim, index), source)


def index_fill(input, dim, index, value):
    return torch.empty_like(input).copy_(index_copy(input, dim, index, value))


def _selected(mask):
    """The flat places of the true elements. Their number is a shape, so it has to be computed."""
    return mask.flatten().logical_not().argsort()[: int(mask.bool().sum())]


def masked_select(input, mask):
    input, mask = broadcast_tensors(input, mask)
    return take(input, _selected(mask))


def nonzero(input, as_tuple=False):
    places = _selected(input)
    axes = [places // math.prod(input.shape[i + 1 :]) % length for i, length in enumerate(input.shape)]
    return tuple(axes) if as_tuple else stack(axes).T
