"""torch.nn.functional, as far as scripts use it for their expected results."""

import math

import _host
import torch


def _wide(input):
    return input if input.dtype == torch.float64 else input.float()


def _activation(compute, parameters=None):
    """`inplace` follows that many other parameters."""

    def function(input, *args, inplace=False, **options):
        if parameters is not None and len(args) > parameters:
            *args, inplace = args
        if not input.is_floating_point():
            raise NotImplementedError("an activation of integers is not followed")
        result = compute(_wide(input), *args, **options).to(input.dtype)
        return input.copy_(result) if inplace else result

    return function


def _shape_only(name):
    reason = f"torch.nn.functional.{name} is not followed"
    return lambda input, *args, **options: torch.empty_like(input).fill_(_host.unknown(reason))


batch_norm = _shape_only("batch_norm")
group_norm = _shape_only("group_norm")
instance_norm = _shape_only("instance_norm")


def _gelu(x, approximate="none"):
    if approximate == "tanh":
        return 0.5 * x * (1 + (math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)).tanh())
    return 0.5 * x * (1 + (x * math.sqrt(0.5)).erf())


def _softplus(x, beta=1.0, threshold=20.0):
    return torch.where(x * beta > threshold, x, (x * beta).exp().log1p() / beta)


def relu(input, inplace=False):
    return input.relu_() if inplace else input.relu()


sigmoid = _activation(lambda x: x.sigmoid())
tanh = _activation(lambda x: x.tanh())
silu = _activation(lambda x: x * x.sigmoid(), 0)
gelu = _activation(_gelu)
softplus = _activation(_softplus)
mish = _activation(lambda x: x * _softplus(x).tanh(), 0)
logsigmoid = _activation(lambda x: -_softplus(-x if x.is_cuda else -x.contiguous()))
elu = _activation(lambda x, alpha=1.0: torch.where(x > 0, x, alpha * x.expm1()), 1)
leaky_relu = _activation(lambda x, negative_slope=0.01: torch.where(x > 0, x, x * negative_slope), 1)
hardtanh = _activation(lambda x, min_val=-1.0, max_val=1.0: x.clamp(min_val, max_val), 2)


def softmax(input, dim, dtype=None):
    return input.softmax(dim, dtype)


def log_softmax(input, dim, dtype=None):
    return input.log_softmax(dim, dtype)


def _normalized(x, normalized_shape, weight, eps):
    axes = list(range(x.ndim - len(normalized_shape), x.ndim))
    if not axes or list(x.shape[axes[0] :]) != list(normalized_shape):
        raise RuntimeError(f"{normalized_shape} is not the end of the shape {x.shape}")
    x = x * (x.square().mean(axes, True) + eps).rsqrt()
    return x if weight is None else x * weight


def layer_norm(input, normalized_shape, weight=None, bias=None, eps=1e-5):
    x = _wide(input)
    x = _normalized(x - x.mean(list(range(-len(normalized_shape), 0)), True), normalized_shape, weight, eps)
    return (x if bias is None else x + bias).to(input.dtype).contiguous()


def rms_norm(input, normalized_shape, weight=None, eps=None):
    eps = torch.finfo(_wide(input).dtype).eps if eps is None else eps
    return _normalized(_wide(input), normalized_shape, weight, eps).to(input.dtype).contiguous()


def normalize(input, p=2.0, dim=1, eps=1e-12):
    return input / input.norm(p, dim, True).clamp_min(eps)


def linear(input, weight, bias=None):
    if bias is None:
        return input @ weight.t()
    return torch.addmm(bias, input.reshape(-1, input.shape[-1]), weight.t()).view(*input.shape[:-1], len(weight))


def embedding(input, weight, padding_idx=None):
    if weight.ndim != 2:
        raise RuntimeError(f"a table of embeddings has 2 axes, not {weight.ndim}")
    return weight.index_select(0, input).view(input.shape + weight.shape[1:])


def one_hot(tensor, num_classes=-1):
    count = int(tensor.max()) + 1 if num_classes < 0 else num_classes
    classes = torch.arange(count, device=tensor.device)
    return (classes.take(tensor)[..., None] == classes).long().contiguous()  # `take` refuses any other class.


def dropout(input, p=0.5, training=True, inplace=False):
    if not training or p == 0:
        return input
    return input.copy_(_shape_only("dropout")(input)) if inplace else _shape_only("dropout")(input)


def pad(input, pad, mode="constant", value=None):
    if mode != "constant":
        raise NotImplementedError("only padding with a constant is followed")
    original = input
    for i, width in enumerate(pad):
        if width < 0:
            axis = -1 - i // 2
            input = input.narrow(axis, 0 if i % 2 else -width, input.shape[axis] + width)
    if all([width <= 0 for width in pad]):
        return input.clone()
    pad = [max(width, 0) for width in pad]
    shape, inner = list(input.shape), [slice(None)] * input.ndim
    for i in range(len(pad) // 2):
        inner[-1 - i] = slice(pad[2 * i], pad[2 * i] + shape[-1 - i])
        shape[-1 - i] += pad[2 * i] + pad[2 * i + 1]
    result = original.new_in_format_of([], shape, value or 0, input.dtype)
    result[tuple(inner)] = input
    return result


def mse_loss(input, target, reduction="mean"):
    squares = (input - target).square()
    return squares if reduction == "none" else squares.sum() if reduction == "sum" else squares.mean()


def cross_entropy(input, target, *, ignore_index=-100, reduction="mean"):
    if target.is_floating_point():
        raise NotImplementedError("cross_entropy with probabilities as the target is not followed")
    counted = target != ignore_index
    chosen = _wide(input).log_softmax(1).gather(1, (target * counted).unsqueeze(1)).squeeze(1)
    losses = torch.where(counted, -chosen, 0)
    total = losses if reduction == "none" else losses.sum() if reduction == "sum" else losses.sum() / counted.sum()
    return total.to(input.dtype)


def scaled_dot_product_attention(
    query, key, value, attn_mask=None, dropout_p=0.0, is_causal=False, scale=None, enable_gqa=False
):
    if enable_gqa:
        key, value = [shared.repeat_interleave(query.shape[-3] // shared.shape[-3], -3) for shared in (key, value)]
    scores = _wide(query) @ _wide(key).mT * (query.shape[-1] ** -0.5 if scale is None else scale)
    if is_causal:
        scores = torch.where(
            torch.arange(scores.shape[-2])[:, None] >= torch.arange(scores.shape[-1]), scores, -math.inf
        )
    if attn_mask is not None:
        scores = torch.where(attn_mask, scores, -math.inf) if attn_mask.dtype == torch.bool else scores + attn_mask
    result = (dropout(scores.softmax(-1), dropout_p) @ _wide(value)).to(query.dtype)
    # The fused kernels lay out their result as the query is.
    if query.ndim == 4 and result.shape == query.shape and all([x.stride(-1) == 1 for x in (query, key, value)]):
        return result if query.is_contiguous() else torch.empty_like(query).copy_(result)
    return result
