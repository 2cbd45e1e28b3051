"""matplotlib's own font has no Chinese, and draws an empty box for each character."""

import sys

CHINESE = ["Microsoft YaHei", "PingFang SC", "Hiragino Sans GB", "Noto Sans CJK SC", "Noto Sans CJK JP", "SimHei"]
CHINESE += ["Source Han Sans SC", "WenQuanYi Micro Hei", "WenQuanYi Zen Hei"]


def add_chinese() -> None:
    """In a lesson that draws, fall back on a font that this computer has. Naming one that it lacks prints warnings."""
    if "matplotlib.pyplot" not in sys.modules:
        return
    from matplotlib import font_manager, rcParams

    installed, families = set(font_manager.get_font_names()), list(rcParams["font.family"])
    first = [name for name in CHINESE if name in installed][:1]
    rcParams["font.family"] = list(dict.fromkeys(families + first))
