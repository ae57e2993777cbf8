"""The colours that the window, the figures and the committee exports share."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Palette:
    background: str
    foreground: str
    muted: str
    border: str
    accent: str
    accent_soft: str
    accent_tint: str
    warning: str
    warning_tint: str
    # From Okabe and Ito's and Paul Tol's colour-blind-safe schemes.
    series: tuple[str, ...]


LIGHT_PALETTE = Palette(
    background="#ffffff",
    foreground="#1d2733",
    muted="#5b6775",
    border="#dfe4ea",
    accent="#1f5fa8",
    accent_soft="#8fb7e3",
    accent_tint="#e3eefa",
    warning="#b45309",
    warning_tint="#fdf0dc",
    series=(
        *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"),
        *("#56b4e9", "#332288", "#777777", "#882255"),
    ),
)
DARK_PALETTE = Palette(
    background="#1b212a",
    foreground="#e7ecf2",
    muted="#a5b0be",
    border="#37414e",
    accent="#7db4f0",
    accent_soft="#35639a",
    accent_tint="#23364d",
    warning="#f2ad57",
    warning_tint="#41321c",
    series=(
        *("#56b4e9", "#ee8866", "#44bb99", "#cc79a7", "#f0e442"),
        *("#99ddff", "#aaaa00", "#bbbbbb", "#ffaabb"),
    ),
)

# Exported files always use the light palette.
FOREGROUND_COLOUR = LIGHT_PALETTE.foreground
MUTED_COLOUR = LIGHT_PALETTE.muted
BORDER_COLOUR = LIGHT_PALETTE.border
ACCENT_COLOUR = LIGHT_PALETTE.accent
ACCENT_SOFT_COLOUR = LIGHT_PALETTE.accent_soft
ACCENT_TINT_COLOUR = LIGHT_PALETTE.accent_tint
WARNING_COLOUR = LIGHT_PALETTE.warning
WARNING_TINT_COLOUR = LIGHT_PALETTE.warning_tint
