"""Helpers that store and load a final model without a study file."""

import hashlib
import io
from dataclasses import replace

import numpy as np

from engine.models.calibration import IDENTITY_CALIBRATION
from engine.models.predictors.classifier import Classifier
from engine.models.preprocessing.encoding import FeatureEncoder, NumericEncoding
from engine.models.preprocessing.scaling import Standardizer
from engine.scoring.final_model import FinalModel, fit_final_model
from engine.storage.codec.final_model import decode_final_model, encode_final_model
from engine.storage.schema.final_model import StoredFinalModel
from engine.validation.plan import build_validation_plan
from engine.validation.runner import BenchmarkResult
from engine.validation.task import ValidationTask, run_task


class MemoryParts:
    """A `PartWriter` and `PartReader` that holds each part as bytes."""

    def __init__(self):
        self.contents = {}

    def add_array(self, array):
        stream = io.BytesIO()
        np.save(stream, array, allow_pickle=False)
        return self._add_part(stream.getvalue(), "npy")

    def add_json(self, content):
        return self._add_part(content, "json")

    def read_array(self, name):
        array = np.load(io.BytesIO(self.contents[name]), allow_pickle=False)
        array.flags.writeable = False
        return array

    def read_json(self, name):
        return self.contents[name]

    def _add_part(self, content, extension):
        name = f"parts/{hashlib.sha256(content).hexdigest()[:32]}.{extension}"
        self.contents[name] = content
        return name


def store_model(model):
    """Return the JSON text of `model`, and its parts."""
    parts = MemoryParts()
    return encode_final_model(model, parts).model_dump_json(), parts


def load_model(text, parts):
    return decode_final_model(StoredFinalModel.model_validate_json(text), parts)


def wrap_predictor(predictor, column_count):
    """Return a `FinalModel` whose encoder passes values to `predictor` unchanged."""
    encodings = tuple(NumericEncoding(index, None, 0.0, False) for index in range(column_count))
    standardizer = Standardizer(np.zeros(column_count), np.ones(column_count))
    encoder = FeatureEncoder(column_count, encodings, standardizer, ())
    member = Classifier(None, predictor), IDENTITY_CALIBRATION
    return FinalModel(encoder, (member,), IDENTITY_CALIBRATION)


def reload_predictor(predictor, column_count):
    """Return `predictor` after storing and loading it."""
    model = load_model(*store_model(wrap_predictor(predictor, column_count)))
    return model.members[0][0].predictor


def train_final_model(dataset, protocol, model_spec):
    """Test the first candidate of `model_spec` on one split, and return its final model."""
    names = getattr(model_spec, "member_names", (model_spec.name,))
    specs = tuple(
        spec.replace_grid(**{key: values[:1] for key, values in spec.grid.items()})
        for spec in protocol.model_specs
        if spec.name in names
    )
    plan = build_validation_plan(dataset, replace(protocol, model_specs=specs))
    split = plan.final_split or plan.splits[-1]
    results = {
        spec.name: run_task(dataset, ValidationTask(spec, split, protocol)) for spec in specs
    }
    split_results = {name: (result,) for name, result in results.items()}
    benchmark = BenchmarkResult(plan, split_results, results if plan.final_split else {}, {})
    return fit_final_model(benchmark, model_spec)
