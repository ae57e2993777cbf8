"""Converts a risk set and its prediction point."""

from engine.config.prediction_point import PredictionPoint
from engine.outcomes.outcome import RiskSet
from engine.storage.codec.common import Decoder, Encoder
from engine.storage.codec.enums import TERM_PHASES
from engine.storage.schema.preparation import StoredPredictionPoint, StoredRiskSet


def encode_risk_set(risk_set: RiskSet, encoder: Encoder) -> StoredRiskSet:
    point = risk_set.point
    return StoredRiskSet(
        point=None
        if point is None
        else StoredPredictionPoint(
            phase=TERM_PHASES.encode(point.phase), term_number=point.term_number, day=point.day
        ),
        at_risk_mask=encoder.encode_array(risk_set.at_risk_mask),
        definition=encoder.encode_optional_message(risk_set.definition),
        withheld_columns={
            name: encoder.encode_message(reason)
            for name, reason in risk_set.withheld_columns.items()
        },
        term_number_codes=encoder.encode_optional_array(risk_set.term_number_codes),
        has_probabilities=risk_set.has_probabilities,
        list_findings=encoder.encode_findings(risk_set.list_findings),
    )


def decode_risk_set(stored: StoredRiskSet, decoder: Decoder) -> RiskSet:
    point = stored.point
    return RiskSet(
        point=None
        if point is None
        else PredictionPoint(
            phase=TERM_PHASES.decode(point.phase), term_number=point.term_number, day=point.day
        ),
        at_risk_mask=decoder.decode_array(stored.at_risk_mask),
        definition=decoder.decode_optional_message(stored.definition),
        withheld_columns={
            name: decoder.decode_message(reason) for name, reason in stored.withheld_columns.items()
        },
        term_number_codes=decoder.decode_optional_array(stored.term_number_codes),
        has_probabilities=stored.has_probabilities,
        list_findings=decoder.decode_findings(stored.list_findings),
    )
