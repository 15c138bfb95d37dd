"""What the schemas of the stored files share."""

import json
from datetime import date
from typing import Any

from pydantic import BaseModel, ConfigDict

FORMAT = 2  # of run.json and model/model.json


class Schema(BaseModel):
    """A part of a stored file. Its field names are the file's keys, so a rename is a new format."""

    model_config = ConfigDict(frozen=True, defer_build=True, from_attributes=True)


def as_json(content: dict[str, Any], indent: int | None = None) -> str:
    """Python's own JSON, which unlike pydantic's keeps NaN apart from null."""
    return json.dumps(content, indent=indent, ensure_ascii=False, default=date.isoformat)
