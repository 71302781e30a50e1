"""Which nodes of an ATen graph Loopwright takes.

An operator is listed only where its translation to ONNX means what it means in PyTorch. PyTorch runs the
rest, so an operator that is missing here costs time and never changes a result.
"""

import operator
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols
from torch.utils._pytree import tree_leaves

# Not float64: ONNX holds an operator's numbers, such as an epsilon or a slope, as float32.
FLOATS = {torch.float16, torch.float32}
INDICES = {torch.int32, torch.int64}
TYPES = FLOATS | INDICES | {torch.bool, torch.int8, torch.int16, torch.uint8}
NUMBERS = (torch.SymInt, torch.SymFloat, torch.SymBool, int, float)


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


VIEWS = names("""
    _unsafe_view alias detach expand permute select slice split split_with_sizes squeeze t transpose unbind
    unsafe_split unsqueeze view
""")
ON_ANY_TYPE = names("""
    _to_copy _unsafe_index cat clone constant_pad_nd convert_element_type copy flip full full_like index
    lift_fresh_copy logical_and logical_not logical_or masked_fill new_full new_ones new_zeros ones ones_like
    repeat roll scalar_tensor select_scatter slice_scatter stack tril triu where zeros zeros_like
""")
COMPARISONS = names("eq ge gt isinf isnan le lt ne")
ON_BOOLS = names("all any bitwise_and bitwise_not bitwise_or bitwise_xor")
ON_INDICES = names("add arange mul neg rsub sub")
ON_FLOATS = names("""
    _adaptive_avg_pool2d _log_softmax _native_batch_norm_legit_no_training _native_multi_head_attention
    _prelu_kernel _safe_softmax _scaled_dot_product_flash_attention_for_cpu _softmax
    _transformer_encoder_layer_fwd abs add addmm amax amin avg_pool2d avg_pool3d baddbmm bmm ceil clamp
    clamp_max clamp_min convolution cos cumsum div elu erf exp floor gelu glu hardsigmoid hardswish hardtanh
    leaky_relu linalg_vector_norm log max_pool2d_with_indices max_pool3d_with_indices maximum mean minimum
    mish mm mul mv native_group_norm native_layer_norm neg pixel_shuffle pixel_unshuffle pow reciprocal
    reflection_pad1d reflection_pad2d relu replication_pad1d replication_pad2d round rsqrt rsub sigmoid silu
    sin softplus sqrt sub sum tanh upsample_bilinear2d upsample_nearest1d upsample_nearest2d var
""")


def name_of(node: Node) -> str:
    """`add` for any overload of PyTorch's own `add`. Empty for a custom operator, or for none."""
    if isinstance(node.target, OpOverload) and node.target.namespace in ("aten", "prims"):
        return str(node.target.overloadpacket.__name__)
    return ""


def arguments_of(node: Node) -> dict[str, Any]:
    """By their names in the operator's schema, with the defaults."""
    declared = node.target._schema.arguments
    given = {argument.name: value for argument, value in zip(declared, node.args, strict=False)}
    return {argument.name: argument.default_value for argument in declared} | given | dict(node.kwargs)


def tensors_of(*nodes: Node) -> list[Tensor]:
    """Stand-ins for the nodes' results, which have shapes and types but no elements."""
    return [
        leaf for leaf in tree_leaves([node.meta.get("val") for node in nodes]) if isinstance(leaf, Tensor)
    ]


def is_number(node: Node) -> bool:
    return isinstance(node.meta.get("val"), NUMBERS)


def has_effect(node: Node) -> bool:
    """Whether running the node twice, or out of turn, would show."""
    is_random = torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ())
    # Attention is marked as random for the sake of its dropout.
    if is_random and name_of(node) and arguments_of(node).get("dropout_p") == 0:
        return False
    is_opaque = isinstance(node.target, torch._ops.HigherOrderOperator)
    return node.op == "call_function" and (is_random or is_opaque or node.is_impure())


def has_plain_tensors(node: Node) -> bool:
    """Whether all that the node reads and writes has a type we know, and a size that the inputs' give."""
    nodes = (node, *node.all_input_nodes)
    if any(free_unbacked_symbols(each.meta["val"]) for each in nodes if is_number(each)):
        return False
    return all(
        tensor.dtype in TYPES
        and tensor.layout == torch.strided
        and tensor.device.type == "cpu"
        and not free_unbacked_symbols(tensor)
        for tensor in tensors_of(*nodes)
    )


def is_view(node: Node) -> bool:
    """Whether the node only picks or arranges elements, in a way that does not depend on their strides."""
    if node.target is operator.getitem:
        return is_view(node.args[0])
    return name_of(node) in VIEWS and node.target is not torch.ops.aten.view.dtype and has_plain_tensors(node)


def has_plain_arguments(node: Node) -> bool:
    """The translation ignores or misreads some arguments."""
    given = arguments_of(node)
    match name_of(node):
        case "addmm" | "baddbmm":
            return bool(given["alpha"] == given["beta"] == 1)
        case "avg_pool2d" | "avg_pool3d":
            return given["divisor_override"] is None
        case "div":
            return given.get("rounding_mode") is None
        case "index" | "_unsafe_index":
            return all(index.dtype in INDICES for index in tensors_of(*filter(None, given["indices"])))
        case "linalg_vector_norm":
            return given["ord"] in (1, 2)
        case "round":
            return "decimals" not in given
    return True


def is_supported(node: Node) -> bool:
    name = name_of(node)
    if not name or has_effect(node) or not has_plain_tensors(node) or not tensors_of(node):
        return False
    # Further results, such as a pool's indices or a normalisation's mean, are not translated faithfully.
    uses_others = any(user.target is operator.getitem and user.args[1] and user.users for user in node.users)
    if uses_others and name != "_native_multi_head_attention":
        return False
    written = tensors_of(node)[0].dtype
    read = {tensor.dtype for tensor in tensors_of(*node.all_input_nodes)}
    is_listed = (
        name in ON_ANY_TYPE
        or (name in COMPARISONS and read <= FLOATS | INDICES)
        or (name in ON_BOOLS and read == {torch.bool})
        or (name in ON_INDICES and written in INDICES)
        or (name in ON_FLOATS and written in FLOATS)
    )
    return is_listed and has_plain_arguments(node)
