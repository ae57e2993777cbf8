"""What every stored record is built from."""

from typing import Annotated, Any, Protocol

from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, StringConstraints

# The name of a member of the zip: a `.npy` array, or a `.json` document.
type ArrayPart = Annotated[str, StringConstraints(pattern=r"^parts/[0-9a-f]{32}\.npy$")]
type JsonPart = Annotated[str, StringConstraints(pattern=r"^parts/[0-9a-f]{32}\.json$")]


class StoredRecord(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_inf_nan="strings")


class PartWriter(Protocol):
    def add_array(self, array: NDArray[Any]) -> ArrayPart: ...

    def add_json(self, content: bytes) -> JsonPart: ...


class PartReader(Protocol):
    def read_array(self, name: ArrayPart) -> NDArray[Any]: ...

    def read_json(self, name: JsonPart) -> bytes: ...
