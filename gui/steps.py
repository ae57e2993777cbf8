"""The wizard's steps. Their page modules are imported lazily, to shorten startup."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import cast

from engine.core.messages import Message, _
from gui.pages.base import Page


@dataclass(frozen=True)
class WizardStep:
    """One entry of the wizard's sidebar, and the page that it shows."""

    # Also the key of the step's icon and help topics.
    name: str
    title: Message
    # "module:class", relative to `gui.pages`.
    page_class_path: str
    # A descriptive study skips modelling steps.
    is_modelling_step: bool = False
    requires_results: bool = False

    def load_page_class(self) -> type[Page]:
        return cast(type[Page], resolve_name(f"gui.pages.{self.page_class_path}"))


WIZARD_STEPS = (
    WizardStep("start", _("Start"), "start.page:StartPage"),
    WizardStep("import", _("Import"), "data_import.page:ImportPage"),
    WizardStep("outcome", _("Outcome"), "outcome.page:OutcomePage"),
    WizardStep("audit", _("Label audit"), "audit.page:AuditPage"),
    WizardStep("columns", _("Columns"), "columns.page:ColumnsPage"),
    WizardStep("protocol", _("Protocol"), "protocol.page:ProtocolPage", is_modelling_step=True),
    WizardStep("run", _("Run"), "run.page:RunPage", is_modelling_step=True),
    WizardStep(
        "results",
        _("Results"),
        "results.page:ResultsPage",
        is_modelling_step=True,
        requires_results=True,
    ),
    WizardStep("export", _("Export"), "export.page:ExportPage", requires_results=True),
    WizardStep(
        "cohort",
        _("New cohort"),
        "cohort.page:CohortPage",
        is_modelling_step=True,
        requires_results=True,
    ),
)
STEP_INDICES = {step.name: index for index, step in enumerate(WIZARD_STEPS)}
