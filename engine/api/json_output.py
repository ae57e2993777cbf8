"""Serialization that all JSON outputs share."""

import json
import math
from collections.abc import Iterable
from typing import Any

from engine.core.findings import Finding
from engine.core.messages import Language, render_text


def serialize_findings(findings: Iterable[Finding], language: Language) -> list[dict[str, Any]]:
    return [
        {
            "code": finding.code,
            "severity": finding.severity,
            "columns": finding.columns,
            "cells": finding.cells,
            "message": render_text(finding.message, language),
        }
        for finding in findings
    ]


def convert_nan_to_none(value: float) -> float | None:
    return None if math.isnan(value) else value


def dump_json(document: dict[str, Any]) -> str:
    """Return `document` as indented JSON. Raise `ValueError` if it contains NaN or infinity."""
    return json.dumps(document, indent=2, allow_nan=False)
