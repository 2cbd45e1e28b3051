"""How far a rate that was measured on a few tasks can be trusted."""

import math


def wilson(passed: int, total: int, z: float = 1.96) -> tuple[float, float]:
    """Wilson's 95% interval. Unlike "the rate plus or minus two standard errors", it holds up near 0 and 1."""
    middle = (passed + z * z / 2) / (total + z * z)
    half = z * math.sqrt(passed * (total - passed) / max(total, 1) + z * z / 4) / (total + z * z)
    return max(middle - half, 0.0), min(middle + half, 1.0)
