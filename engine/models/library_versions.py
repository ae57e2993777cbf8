"""The versions of the software that results depend on."""

import platform

import imblearn
import numpy as np
import scipy
import sklearn
import xgboost

from engine.core.version import VERSION


def get_library_versions() -> dict[str, str]:
    return {
        "Permanencia": VERSION,
        "Python": platform.python_version(),
        "scikit-learn": sklearn.__version__,
        "XGBoost": xgboost.__version__,
        "imbalanced-learn": imblearn.__version__,
        "NumPy": np.__version__,
        "SciPy": scipy.__version__,
    }
