"""The advanced protocol settings and the hyperparameter grid dialog."""

from functools import partial
from typing import Unpack

from PySide6.QtWidgets import QCheckBox, QFormLayout, QGridLayout, QLineEdit, QPushButton, QWidget

from engine.api.progress import format_duration
from engine.api.responses.runs import ModelOption, ProtocolSummary, ValidationPlanSummary
from engine.config.hyperparameters import HYPERPARAMETER_SPECS
from engine.config.patches import ProtocolPatch
from engine.config.protocol import (
    RESAMPLING_TITLES,
    THRESHOLD_OBJECTIVE_TITLES,
    VALIDATION_TITLES,
    ProtocolConfig,
    ThresholdObjective,
    ThresholdRule,
    ValidationScheme,
)
from engine.core.errors import InputError
from engine.core.messages import _
from gui.dialogs.dialog import FormDialog
from gui.document_model import DocumentModel
from gui.text import format_caption, split_semicolon_list, translate_text
from gui.widgets.basics import (
    STRETCH,
    IntegerSpinBox,
    ValueComboBox,
    create_button,
    create_field,
    create_hbox,
    create_label,
    create_panel,
    create_vbox,
    replace_layout_items,
)
from gui.widgets.findings import FindingList

_DEFAULT_THRESHOLD_TARGETS = {ThresholdObjective.SENSITIVITY: 0.8, ThresholdObjective.CAPACITY: 0.1}


class ProtocolSettingsForm(QWidget):
    """Edits the validation scheme, resampling, threshold, seed and models of the protocol."""

    def __init__(self, document_model: DocumentModel) -> None:
        super().__init__()
        self._document_model = document_model
        self._model_options: dict[str, ModelOption] = {}
        self.model_checkboxes: dict[str, QCheckBox] = {}
        self.grid_buttons: dict[str, QPushButton] = {}
        self._models_layout = create_vbox()
        self.validation_combo = ValueComboBox(
            lambda validation_scheme: self._patch_protocol(validation=validation_scheme)
        )
        self.fold_count_spin = IntegerSpinBox(
            2, 20, lambda fold_count: self._patch_protocol(folds=fold_count)
        )
        self.repeat_count_spin = IntegerSpinBox(
            1, 20, lambda repeat_count: self._patch_protocol(repeats=repeat_count)
        )
        self.resampling_combo = ValueComboBox(
            lambda resampling: self._patch_protocol(resampling=resampling)
        )
        self.objective_combo = ValueComboBox(
            lambda objective: self._set_threshold(
                objective, _DEFAULT_THRESHOLD_TARGETS.get(objective, 0.5)
            )
        )
        self.target_spin = IntegerSpinBox(
            1, 99, lambda percent: self._set_threshold(self.objective_combo.value, percent / 100)
        )
        self.target_spin.setSuffix("%")
        self.target_spin.setAccessibleName(translate_text(_("Target")))
        self.seed_spin = IntegerSpinBox(0, 2**31 - 1, lambda seed: self._patch_protocol(seed=seed))
        self._fold_fields = create_panel(
            create_hbox(
                create_field(_("Groups"), self.fold_count_spin),
                create_field(_("Rounds"), self.repeat_count_spin),
            )
        )
        layout = create_vbox(
            create_hbox(create_field(_("Testing"), self.validation_combo), STRETCH),
            create_hbox(self._fold_fields, create_field(_("Seed"), self.seed_spin), STRETCH),
            create_hbox(create_field(_("Resampling"), self.resampling_combo), STRETCH),
            create_hbox(
                create_field(_("Threshold"), self.objective_combo), self.target_spin, STRETCH
            ),
            create_label(_("Models"), "strong"),
            self._models_layout,
            create_hbox(
                create_button(_("Restore the protocol's own settings"), self._restore_defaults),
                STRETCH,
            ),
        )
        layout.setContentsMargins(0, 0, 0, 0)
        self.setLayout(layout)

    def show_settings(self, summary: ProtocolSummary) -> None:
        protocol_config, plan = self._document_model.config.protocol, summary.plan
        validation = (
            plan.validation
            if isinstance(plan, ValidationPlanSummary)
            else protocol_config.validation
        )
        self.validation_combo.set_options(VALIDATION_TITLES.items(), validation)
        self._fold_fields.setVisible(validation in (ValidationScheme.FOLDS, None))
        self.fold_count_spin.set_value_silently(summary.fold_count)
        self.repeat_count_spin.set_value_silently(
            plan.repeat_count
            if isinstance(plan, ValidationPlanSummary)
            else protocol_config.repeats or 1
        )
        self.resampling_combo.set_options(RESAMPLING_TITLES.items(), summary.resampling)
        # In the "imbalance" protocol, each model specifies its own resampling method.
        self.resampling_combo.setEnabled(protocol_config.name != "imbalance")
        self.objective_combo.set_options(THRESHOLD_OBJECTIVE_TITLES.items(), summary.threshold.aim)
        self.target_spin.set_value_silently(round(100 * summary.threshold.target))
        self.target_spin.setVisible(
            summary.threshold.aim is not ThresholdObjective.BALANCED_ACCURACY
        )
        self.seed_spin.set_value_silently(protocol_config.seed)
        self._model_options = {
            model_option.name: model_option for model_option in summary.model_options
        }
        if list(self._model_options) != list(self.model_checkboxes):
            self._populate_model_list()
        for model_option in summary.model_options:
            title_with_duration = _(
                "{model} ({time})",
                model=model_option.title,
                time=format_duration(model_option.estimated_seconds),
            )
            self.model_checkboxes[model_option.name].setText(
                format_caption(
                    title_with_duration if model_option.estimated_seconds else model_option.title
                )
            )
            self.model_checkboxes[model_option.name].setChecked(model_option.is_selected)

    def _populate_model_list(self) -> None:
        grid_layout, self.model_checkboxes = QGridLayout(), {}
        grid_layout.setColumnStretch(2, 1)
        for row_index, model_option in enumerate(self._model_options.values()):
            self.model_checkboxes[model_option.name] = QCheckBox()
            self.model_checkboxes[model_option.name].clicked.connect(
                partial(self._on_model_toggled, model_option.name)
            )
            grid_layout.addWidget(self.model_checkboxes[model_option.name], row_index, 0)
            if model_option.parameter_grid:
                grid_button = create_button(
                    _("Settings…"), partial(self._open_grid_dialog, model_option.name)
                )
                self.grid_buttons[model_option.name] = grid_button
                grid_layout.addWidget(grid_button, row_index, 1)
        replace_layout_items(self._models_layout, [create_panel(grid_layout)])

    def _on_model_toggled(self, model_name: str, _checked: bool = False) -> None:
        """Apply the checked models. The last checked model cannot be unchecked."""
        selected_names = [
            name for name, checkbox in self.model_checkboxes.items() if checkbox.isChecked()
        ]
        if not selected_names:
            self.model_checkboxes[model_name].setChecked(True)
            return
        if model_name not in selected_names:
            # A blend requires all its members, so deselect the blends that include this model.
            selected_names = [
                name
                for name in selected_names
                if model_name not in self._model_options[name].member_names
            ]
        self._patch_protocol(models=selected_names or None)

    def _open_grid_dialog(self, model_name: str) -> None:
        HyperparameterGridDialog(self, self._document_model, self._model_options[model_name]).open()

    def _set_threshold(self, objective: ThresholdObjective, target: float) -> None:
        self._patch_protocol(threshold=ThresholdRule(aim=objective, target=target))

    def _restore_defaults(self) -> None:
        self._document_model.patch_config(
            {"protocol": ProtocolConfig(name=self._document_model.config.protocol.name)}
        )

    def _patch_protocol(self, **protocol_fields: Unpack[ProtocolPatch]) -> None:
        self._document_model.patch_config({"protocol": protocol_fields})


class HyperparameterGridDialog(FormDialog):
    """Edits one model's hyperparameter grid, as a semicolon-separated list per parameter."""

    def __init__(
        self, parent: QWidget, document_model: DocumentModel, model_option: ModelOption
    ) -> None:
        super().__init__(parent, model_option.title, _("Apply"))
        self._document_model, self._model_name = document_model, model_option.name
        self.value_edits: dict[str, QLineEdit] = {}
        form_layout = QFormLayout()
        for parameter_name, values in model_option.parameter_grid.items():
            self.value_edits[parameter_name] = QLineEdit(
                "; ".join(
                    translate_text(HYPERPARAMETER_SPECS[parameter_name].format_value(value))
                    for value in values
                )
            )
            form_layout.addRow(
                format_caption(HYPERPARAMETER_SPECS[parameter_name].title),
                self.value_edits[parameter_name],
            )
        self.error_list = FindingList(document_model.patch_config)
        hint = _("Every combination of these values is tried. Separate them with semicolons.")
        self.body_layout.addLayout(create_vbox(create_label(hint), form_layout, self.error_list))

    def accept(self) -> None:
        """Apply the grid and close, or show the error and stay open if a value is invalid."""
        try:
            parameter_grid = {
                parameter_name: tuple(
                    HYPERPARAMETER_SPECS[parameter_name].parse_value(text, translate_text)
                    for text in split_semicolon_list(value_edit.text())
                )
                for parameter_name, value_edit in self.value_edits.items()
            }
        except InputError as error:
            self.error_list.show_findings([error.finding])
            return
        self._document_model.patch_config(
            {"protocol": {"grids": {self._model_name: parameter_grid}}}
        )
        super().accept()
