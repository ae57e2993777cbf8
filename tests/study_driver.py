"""Send requests to the engine without a window."""

from engine.api.requests.data import GetOutcomeSummary
from engine.api.requests.runs import RunStudy
from engine.api.requests.study_files import OpenStudy, SaveStudy
from engine.config.document import StudyDocument
from engine.config.scoring import ScoringConfig
from engine.pipeline.data_pipeline import DataPipeline
from engine.services.dispatcher import Dispatcher
from engine.services.presentation import get_current_analysis
from engine.storage.study_file import decode_study
from engine.tables.source_store import SourceStore


class StudyDriver:
    """A study document with a dedicated `Dispatcher`."""

    def __init__(self, config=None):
        self.dispatcher = Dispatcher()
        self.document = config and StudyDocument(config=config)

    @classmethod
    def open_study(cls, path):
        driver = cls()
        result = driver.dispatcher.dispatch_request(OpenStudy(path))
        driver.document, driver.open_status = result.document, result.status
        return driver

    @property
    def config(self):
        return self.document.config

    def send_request(self, request_type, *arguments, **keywords):
        return self.dispatcher.dispatch_request(request_type(self.document, *arguments, **keywords))

    def patch_config(self, **patch):
        self.document = self.document.replace_config(self.config.apply_patch(patch))

    def set_scoring(self, path, **fields):
        scoring = ScoringConfig(source=path and {"path": str(path)}, **fields)
        self.document = self.document.model_copy(update={"scoring": scoring})

    def run_study(self, worker_count=1):
        return self.send_request(RunStudy, worker_count)

    def save_study(self, path, **keywords):
        self.send_request(SaveStudy, path=path, **keywords)
        return path

    def get_analysis(self):
        return get_current_analysis(self.dispatcher.get_workspace(), self.config)


def prepare_data(config):
    return DataPipeline(SourceStore()).prepare_data(config)


def suggest_outcome(config):
    return StudyDriver(config).send_request(GetOutcomeSummary)[0]


def read_study(path):
    return decode_study(path.read_bytes(), path.name)
