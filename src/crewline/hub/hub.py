from typing import Any

Hub = Any
