"""What the parts of a config, and the claims, are built from."""

from pydantic import BaseModel, BeforeValidator, ConfigDict

# Where a config takes a list, it also takes one item.
Listed = BeforeValidator(lambda value: value if isinstance(value, list) else [value])


class Strict(BaseModel):
    """A part of a config: an unknown key is a mistake."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )
