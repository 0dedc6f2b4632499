"""Annotations for the arguments that scenarios and contexts share."""

from typing import Annotated, Any, Literal

from pacenote.types import Convert
from pacenote.typeutils import Field

__all__ = [
    "Amount",
    "Changes",
    "Count",
    "ExternalNetwork",
    "Fields",
    "Flavor",
    "Goal",
    "Image",
    "Location",
    "Network",
    "Seconds",
    "ShareTypeOrDefault",
    "Strategy",
    "Subnet",
    "TypeOrDefault",
    "VolumeType",
]

Image = Annotated[str, Convert("glance_image")]
Flavor = Annotated[str, Convert("nova_flavor")]
Network = Annotated[str, Convert("neutron_network")]
ExternalNetwork = Annotated[str, Convert("neutron_external_network")]
VolumeType = Annotated[str, Convert("cinder_volume_type")]
TypeOrDefault = VolumeType | Literal[""] | None
"""Templates write an empty text for the default volume type."""
Subnet = Annotated[str, Convert("neutron_subnet")]
ShareTypeOrDefault = Annotated[str, Convert("manila_share_type")] | Literal[""] | None
Goal = Annotated[str, Convert("watcher_goal")]
Strategy = Annotated[str, Convert("watcher_strategy")]
Location = Annotated[str, Convert("path_or_url")]

Count = Annotated[int, Field(ge=1)]
Amount = Annotated[int, Field(ge=0)]
# Rally hands sizes on as they are, and the services take them in quotes too.
_NO_UNIT = "Write a whole number, without a unit."
CountOrText = Count | Annotated[str, Field(pattern="^[1-9][0-9]*$", hint=_NO_UNIT)]
AmountOrText = Amount | Annotated[str, Field(pattern="^[0-9]+$", hint=_NO_UNIT)]
Seconds = Annotated[float, Field(ge=0)]
Fields = dict[str, Any] | None
"""More fields for a request, as the service's API names them."""
Changes = dict[str, Any]
"""The fields that an update sets."""
