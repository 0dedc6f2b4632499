"""Heat's CloudFormation API, which takes the signed URLs of scaling policies."""

from .. import services
from ..group import Group
from ..layout import conf

GROUP = Group(
    "cfn",
    [[services.api("heat-cfn", "heat.wsgi.cfn", "--config-file", conf("heat"))]],
    catalog=[("heat-cfn", "cloudformation", "/v1")],
)
