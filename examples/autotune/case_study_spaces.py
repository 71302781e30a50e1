"""The search spaces of ATF's four case studies, at any size. The defaults are the published sizes."""

from loopwright.autotune import TP, Interval, Set


def gemm_space(i: int = 1, j: int = 1000, k: int = 2048) -> list[TP]:
    return reduction_space({"I": i, "J": j, "K": k})


def ccsd_t_space(sizes: tuple[int, ...] = (24, 16, 16, 24, 16, 16, 24)) -> list[TP]:
    return reduction_space(dict(zip("ABCDEFG", sizes, strict=True)))


def prl_space(new_records: int = 1024, known_records: int = 1024) -> list[TP]:
    return reduction_space({"NEW": new_records, "KNOWN": known_records})


def reduction_space(sizes: dict[str, int]) -> list[TP]:
    """The parameters of reduction.cl, for dimensions of these names and sizes. The last one is reduced."""
    parameters = [
        TP("CACHE_L_CB", Set(0, 1)),
        TP("CACHE_P_CB", Set(0, 1)),
        TP("L_CB_RES_DEST_LEVEL", Interval(0, 2)),
        TP("P_CB_RES_DEST_LEVEL", Interval(0, 2), "P_CB_RES_DEST_LEVEL <= L_CB_RES_DEST_LEVEL"),
    ]
    names = list(sizes)
    for position, (d, n) in enumerate(sizes.items()):
        distinct = [f"OCL_DIM_{d} != OCL_DIM_{earlier}" for earlier in names[:position]]
        groups = [f"({n} // L_CB_SIZE_{d}) % NUM_WG_{d} == 0"]
        if d == names[-1]:
            groups.append(f"NUM_WG_{d} == 1 or NUM_WG_{d} % L_CB_SIZE_{d} == 0")
        parameters += [
            TP(f"OCL_DIM_{d}", Interval(0, len(sizes) - 1), distinct or None),
            TP(f"L_CB_SIZE_{d}", Interval(1, n), f"{n} % L_CB_SIZE_{d} == 0"),
            TP(f"P_CB_SIZE_{d}", Interval(1, n), f"L_CB_SIZE_{d} % P_CB_SIZE_{d} == 0"),
            TP(f"NUM_WG_{d}", Interval(1, n), groups),
            TP(f"NUM_WI_{d}", Interval(1, n), f"(L_CB_SIZE_{d} // P_CB_SIZE_{d}) % NUM_WI_{d} == 0"),
        ]
    return parameters


def conv_space(height: int = 4288, width: int = 2848, taps: int = 5) -> list[TP]:
    """The parameters of conv.cl, for an image of this size and a square filter."""
    caches = ["IMAGE_LCL", "IMAGE_PRV", "FILTER_LCL", "FILTER_PRV", "OUT_PRV"]
    parameters = [TP(f"CACHE_{cache}", Set(0, 1)) for cache in caches]
    for d, n in {"Y": height, "X": width}.items():
        outputs = n - taps + 1
        factors = [f"{level}_{d}" for level in ("GLB", "WG", "LCL", "WI", "PRV")]
        for position, factor in enumerate(factors):
            rest = " // ".join([str(outputs), *factors[:position]])
            constraint = f"{factor} == {rest}" if factor == factors[-1] else f"({rest}) % {factor} == 0"
            parameters.append(TP(factor, Interval(1, n), constraint))
    return parameters
