import ast
from string import Formatter

from engine.core.messages import _, ngettext, render_text
from tests.files import ROOT


def test_render_text_localizes_numbers_and_lists():
    message = _("{n}; {share:.1%}; {names}", n=12345, share=0.256, names=("a", "b"))
    assert render_text(message, "en") == "12,345; 25.6%; a and b"
    assert render_text(message, "pt") == "12.345; 25,6%; a e b"


def test_ngettext_selects_plural_form_by_count():
    assert [render_text(ngettext("{count} cat", "{count} cats", count)) for count in (1, 2)] == [
        "1 cat",
        "2 cats",
    ]


def test_message_parameters_are_neither_translated_nor_formatted():
    assert (
        render_text(_("“{name}”", name="{0.__class__} %s Summary"), "es")
        == "“{0.__class__} %s Summary”"
    )


def test_every_message_has_literal_template_and_all_parameters():
    """A computed template cannot be extracted, and a missing parameter fails only on rendering."""
    template_count = 0
    for path in (*ROOT.glob("engine/**/*.py"), *ROOT.glob("gui/**/*.py")):
        for call in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(call, ast.Call) and getattr(call.func, "id", "") in ("_", "ngettext"):
                location = f"{path.relative_to(ROOT)}:{call.lineno}"
                parameter_names = {keyword.arg for keyword in call.keywords}
                parameter_names |= {"count"} if call.func.id == "ngettext" else set()
                for template in call.args[:2]:
                    assert isinstance(template, ast.Constant), location
                    fields = {part[1] for part in Formatter().parse(template.value) if part[1]}
                    assert None in parameter_names or fields <= parameter_names, location
                    template_count += 1
    assert template_count > 300
