"""The light and dark themes: palette, style sheet and icons."""

from importlib.resources import files
from pathlib import Path

from PySide6.QtCore import QByteArray, QRectF, Qt
from PySide6.QtGui import QColor, QGuiApplication, QIcon, QPainter, QPalette, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication

from engine.core.palette import DARK_PALETTE, LIGHT_PALETTE, Palette
from gui.preferences import get_preference

_ICON_DIRECTORY = Path(str(files("resources"))) / "icons"
_ICON_SIZE_PIXELS = 72
# Colours that the engine's `Palette` lacks, as (light, dark).
_WINDOW_COLOURS = {
    "panel": ("#f4f6f9", "#232b36"),
    "outline": ("#c3ccd6", "#566374"),
    "disabled": ("#8b96a3", "#748091"),
    "selected": ("#cfe1f7", "#2e4f77"),
    "pressed": ("#174a84", "#a3cbf7"),
    "danger": ("#b42318", "#ff8f85"),
    "danger_tint": ("#fdecea", "#462523"),
}
_STYLESHEET_TEMPLATE = """
QLabel[look="title"] {{ font-size: 18pt; font-weight: 600; }}
QLabel[look="brand"] {{ font-size: 14pt; font-weight: 600; color: {accent}; }}
QLabel[look="figure"] {{ font-size: 17pt; font-weight: 600; color: {accent}; }}
QLabel[look="lead"] {{ font-size: 12pt; }}
QLabel[look="heading"] {{ font-size: 11pt; font-weight: 600; }}
QLabel[look="strong"], QRadioButton[look="strong"] {{ font-weight: 600; }}
QLabel[look="muted"] {{ color: {muted}; }}
QLabel[look="notice"] {{ background: {warning_tint}; padding: 6px 12px; }}
QFrame[look="side"] {{ background: {panel}; border-right: 1px solid {border}; }}
QFrame[look="bar"] {{ border-top: 1px solid {border}; }}
QFrame[look="card"] {{ border: 1px solid {border}; border-radius: 6px; }}
QFrame[look="info"] {{ background: {panel}; border-left: 3px solid {accent}; }}
QFrame[look="warning"], QFrame[look="question"] {{
    background: {warning_tint}; border-left: 3px solid {warning}; }}
QFrame[look="error"] {{ background: {danger_tint}; border-left: 3px solid {danger}; }}
QListWidget[look="steps"] {{ background: transparent; border: none; outline: none; }}
QListWidget[look="steps"]::item {{ padding: 8px 8px; border-radius: 5px; }}
QListWidget[look="steps"]::item:selected {{ background: {accent}; color: {background}; }}
QListWidget[look="steps"]::item:selected:focus {{ background: {pressed}; }}
QListWidget[look="contents"] {{ border: none; border-right: 1px solid {border}; outline: none; }}
QListWidget[look="contents"]::item {{ padding: 4px 8px; color: {muted}; }}
QListWidget[look="contents"]::item:selected {{ background: {accent_tint}; color: {accent}; }}
QListWidget[look="contents"]::item:selected:focus {{ background: {selected}; color: {foreground}; }}
QPushButton {{ background: {background}; border: 1px solid {outline}; border-radius: 5px;
    padding: 6px 14px; }}
QPushButton:hover {{ background: {accent_tint}; }}
QPushButton:focus {{ border-color: {foreground}; outline: none; }}
QPushButton::menu-indicator {{ subcontrol-position: right center; right: 3px; }}
QPushButton[look="primary"] {{ background: {accent}; border-color: {accent}; color: {background};
    font-weight: 600; padding: 6px 22px; }}
QPushButton[look="primary"]:hover, QPushButton[look="primary"]:focus {{ background: {pressed}; }}
QPushButton:disabled, QPushButton[look="primary"]:disabled {{
    background: {panel}; border-color: {border}; color: {disabled}; }}
QPushButton[look="quiet"] {{ background: transparent; border-color: transparent; color: {accent};
    padding: 2px 6px; text-align: left; }}
QPushButton[look="quiet"]:hover {{ background: {accent_tint}; }}
QPushButton[look="quiet"]:focus {{ border-color: {foreground}; }}
QCheckBox::indicator, QRadioButton::indicator, QAbstractItemView::indicator {{
    width: 13px; height: 13px; background: {background};
    border: 1px solid {muted}; border-radius: 3px; }}
QCheckBox::indicator:checked, QAbstractItemView::indicator:checked {{
    background: {accent}; border-color: {accent}; image: url("{tick}"); }}
QRadioButton::indicator {{ border-radius: 7px; }}
QRadioButton::indicator:checked {{ width: 7px; height: 7px; border: 4px solid {accent}; }}
QCheckBox::indicator:disabled, QRadioButton::indicator:disabled {{ border-color: {outline}; }}
QCheckBox::indicator:checked:disabled {{ background: {outline}; }}
QCheckBox:focus, QRadioButton:focus {{ background: {accent_tint}; outline: none; }}
QLineEdit {{ border: 1px solid {outline}; border-radius: 4px; padding: 3px 4px; }}
QSpinBox {{ background-color: {panel}; }}
QLineEdit:focus {{ border-color: {accent}; }}
QTableView {{ border: 1px solid {border}; gridline-color: {border}; }}
QTableView:focus {{ border-color: {accent}; }}
QTableView::item {{ padding: 0 5px; }}
QTableView::item:selected {{ background: {selected}; color: {foreground}; }}
QHeaderView {{ background: {panel}; }}
QHeaderView::section {{ background: {panel}; border: none; border-bottom: 1px solid {border};
    padding: 5px 8px; }}
QTabWidget::pane {{ border: none; border-top: 1px solid {border}; }}
QTabBar::tab {{ padding: 8px 11px; border-bottom: 2px solid transparent; color: {muted}; }}
QTabBar::tab:selected {{ color: {accent}; border-bottom-color: {accent}; }}
QProgressBar {{ background: {border}; border: none; border-radius: 3px; max-height: 7px; }}
QProgressBar::chunk {{ background: {accent}; border-radius: 3px; }}
QScrollArea {{ border: none; }}
QToolTip {{ background: {panel}; color: {foreground}; border: 1px solid {outline}; padding: 4px; }}
"""


def get_active_palette() -> Palette:
    """Return the `Palette` of the theme that is currently applied."""
    return (
        DARK_PALETTE
        if QGuiApplication.palette().base().color() == QColor(DARK_PALETTE.background)
        else LIGHT_PALETTE
    )


def apply_theme(application: QApplication) -> None:
    """Apply the preferred theme, or the system's if no preference is set."""
    system_theme = (
        "dark" if application.styleHints().colorScheme() is Qt.ColorScheme.Dark else "light"
    )
    is_dark = (get_preference("theme") or system_theme) == "dark"
    colours = vars(DARK_PALETTE if is_dark else LIGHT_PALETTE) | {
        name: variants[is_dark] for name, variants in _WINDOW_COLOURS.items()
    }
    application.setStyle("Fusion")
    application.setPalette(
        _build_qt_palette({name: str(colour) for name, colour in colours.items()})
    )
    font = application.font()
    font.setPointSizeF(max(10, font.pointSizeF()))
    application.setFont(font)
    tick_path = (_ICON_DIRECTORY / f"tick-{'dark' if is_dark else 'light'}.svg").as_posix()
    application.setStyleSheet(_STYLESHEET_TEMPLATE.format(**colours, tick=tick_path))
    application.setWindowIcon(QIcon(str(_ICON_DIRECTORY / "permanencia.svg")))


def load_icon(name: str) -> QIcon:
    """Render the element `name` of resources/icons/symbols.svg in the theme's colours."""
    icon, svg_source = QIcon(), (_ICON_DIRECTORY / "symbols.svg").read_text(encoding="utf-8")
    for mode, colour in (
        (QIcon.Mode.Normal, get_active_palette().accent),
        (QIcon.Mode.Selected, get_active_palette().background),
        (QIcon.Mode.Disabled, _WINDOW_COLOURS["disabled"][get_active_palette() is DARK_PALETTE]),
    ):
        pixmap = QPixmap(_ICON_SIZE_PIXELS, _ICON_SIZE_PIXELS)
        pixmap.fill(Qt.GlobalColor.transparent)
        renderer = QSvgRenderer(QByteArray(svg_source.replace("currentColor", colour).encode()))
        with QPainter(pixmap) as painter:
            renderer.render(painter, name, QRectF(pixmap.rect()))
        icon.addPixmap(pixmap, mode)
    return icon


def _build_qt_palette(colours_by_name: dict[str, str]) -> QPalette:
    palette = QPalette(QColor(colours_by_name["panel"]), QColor(colours_by_name["background"]))
    roles = QPalette.ColorRole
    for text_role in (roles.WindowText, roles.Text, roles.ButtonText, roles.HighlightedText):
        palette.setColor(text_role, QColor(colours_by_name["foreground"]))
        palette.setColor(
            QPalette.ColorGroup.Disabled, text_role, QColor(colours_by_name["disabled"])
        )
    for colour_role, colour_name in {
        roles.Base: "background",
        roles.AlternateBase: "panel",
        roles.Highlight: "selected",
        roles.PlaceholderText: "muted",
        roles.Accent: "accent",
        roles.Link: "accent",
        roles.Mid: "outline",
    }.items():
        palette.setColor(colour_role, QColor(colours_by_name[colour_name]))
    return palette
