"""Whether a user's C expressions mean in our kernels what they mean in CuPy's.

Both merge in an order of their own, and both start many partial results from the identity. So the
answers agree only if the operator is associative and commutative, and if a repeat of the identity
changes nothing. That cannot be decided for any C expression, so only known forms pass.
"""

import re

from cupyx_accel._model.user_code import C_TYPES, UserCode

# Flags that change only how floats are rounded. Definitions of macros pass as well.
_MATH_FLAG = re.compile(r"--?(use_fast_math|(fmad|ftz|prec-div|prec-sqrt)=(true|false))")
DEFINITION = re.compile(r"(?:-D|--define-macro=)(\w+)(?:=(.*))?")

_PRIVATE_NAME = re.compile(
    r"\b(_[ijJ](_offset|_stride|_base)?|_(in|out)_ind|_raw_\w+|_[sa]|_tid|_sdata|_block_stride)\b"
)
_THREAD_NAME = re.compile(
    r"\b(threadIdx|blockIdx|blockDim|gridDim|printf|clock(64)?|__shared__|__syncthreads"
    r"|atomic[A-Z]\w*|__\w+_sync)\b"
)

_PAIR = "(?:a{0}b|b{0}a)"
_SUM, _PRODUCT, _XOR = (_PAIR.format(re.escape(sign)) for sign in "+*^")
# With these, the identity counts once however often it is merged, whatever it is.
_IDEMPOTENT = "|".join(
    [
        _PAIR.format(r"(?:&&?|\|\|?)"),
        rf"(?:::)?(?:f?(?:min|max)|f(?:min|max)f)\({_PAIR.format(',')}\)",
        rf"\(?{_PAIR.format('[<>]=?')}\)?\?{_PAIR.format(':')}",
    ]
)
# The state and the operators of CuPy's own min and max, which `cupy.fuse` passes on.
EXTREME_STATE = "min_max_st<type_in0_raw>"
_EXTREME = r"my_(?:min|max)(?:_float)?\(a,b\)"

_NUMBER = re.compile(r"(?<![\w.])(\d+\.?\d*|\.\d+)[fFuUlL]*(?![\w.])")
_TYPE_WORDS = {word for name in C_TYPES for word in re.findall(r"\w+", name)}
_TYPE_WORDS |= {"bfloat16", "static_cast"}


def doubt_about(code: UserCode) -> str | None:
    """Return why the code must be left to CuPy, if it must."""
    for parameter in (*code.inputs, *code.outputs):
        if not parameter.is_plain:
            return f"{parameter.name} is raw, or an input that the kernel writes"
    names = {parameter.name for parameter in (*code.inputs, *code.outputs)}
    expressions = " ".join([code.map, code.reduce, code.post_map, code.identity])
    for found in _PRIVATE_NAME.finditer(expressions):
        if found[0] not in names:
            return f"it uses CuPy's private name {found[0]}"
    if about_threads := _THREAD_NAME.search(f"{expressions} {code.preamble}"):
        return f"it uses {about_threads[0]}, so it may depend on which thread takes an element"
    for option in code.options:
        if not (_MATH_FLAG.fullmatch(option) or DEFINITION.fullmatch(option)):
            return f"its option {option} would apply to our source too"
    return _doubt_about_merging(code)


def _doubt_about_merging(code: UserCode) -> str | None:
    operator = re.sub(r"\(([ab])\)", r"\1", re.sub(r"\s", "", code.reduce))

    def is_form(pattern: str) -> bool:
        return re.fullmatch(rf"\(*(?:{pattern})\)*", operator) is not None

    if code.reduce_type == EXTREME_STATE and is_form(_EXTREME) and not code.identity:
        return None
    if not is_form(f"{_SUM}|{_PRODUCT}|{_XOR}|{_IDEMPOTENT}"):
        return f"the order of merging may matter to {code.reduce!r}"
    if not code.identity.strip():
        return "it has no identity"
    if is_form(_IDEMPOTENT) or _literal(code) == (1 if is_form(_PRODUCT) else 0):
        return None
    return f"its identity {code.identity!r} may not be neutral for {code.reduce!r}"


def _literal(code: UserCode) -> complex | None:
    """Return the identity's value, if it is a number or two within nothing but casts."""
    text = re.sub(r"\btrue\b", "1", re.sub(r"\bfalse\b", "0", code.identity))
    parts, rest = [float(part) for part in _NUMBER.findall(text)], _NUMBER.sub(" ", text)
    placeholders = {each.type for each in (*code.inputs, *code.outputs)}
    if not set(re.findall(r"\w+", rest)) <= _TYPE_WORDS | placeholders:
        return None
    signs = "-" if not any(parts) else ""
    is_casts = re.fullmatch(rf"(?:[\w\s(),{signs}]|::|<[\w\s:<>]+>)*", rest)
    return complex(*parts) if is_casts and len(parts) in (1, 2) else None


def overwrites_outputs(code: UserCode) -> bool:
    """Return whether the post-map surely assigns every output before it reads any of its value."""
    unset = {output.name for output in code.outputs}
    text, nested = code.post_map, 1
    # Emptied of commas, the brackets leave only those that separate assignments.
    while nested:
        text, nested = re.subn(
            r"\(([^()]*)\)", lambda found: found[1].replace(",", " ") + " ", text
        )
    for statement in text.split(","):
        assignment = re.fullmatch(r"\s*(\w+)\s*=(?!=)(.*)", statement)
        if assignment is None or unset & set(re.findall(r"\w+", assignment[2])):
            return False
        unset.discard(assignment[1])
    return not unset
