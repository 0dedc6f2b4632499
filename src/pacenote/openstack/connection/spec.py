"""What an env's spec may say about a cloud."""

from typing import Annotated, Any, Literal, Required

from typing_extensions import TypedDict

from pacenote.typeutils import Field

Interface = Literal["public", "internal", "admin"]
Interfaces = Annotated[
    Interface | list[Interface] | None,
    Field(description="The catalog's interface, or several in the order of preference."),
]


class AccountSpec(TypedDict, total=False, closed=True):
    username: str | None
    user_id: str | None
    password: str | None
    project_name: str | None
    project_id: str | None
    domain_name: str | None
    user_domain_name: str | None
    user_domain_id: str | None
    project_domain_name: str | None
    project_domain_id: str | None
    tenant_name: str | None
    auth_type: Annotated[str, Field(description="A keystoneauth plugin. The default is password.")]
    auth: Annotated[dict[str, Any], Field(description="The plugin's options, as in clouds.yaml.")]


class ApiVersion(TypedDict, total=False):
    version: Annotated[
        str | float,
        Field(description='A version or microversion. Quote one that ends in 0, such as "2.60".'),
    ]
    service_type: Annotated[str, Field(description="The service's type in the catalog.")]
    service_name: Annotated[str, Field(description="The service's name in the catalog.")]


class ApiInfo(ApiVersion, total=False):
    endpoint: Annotated[str, Field(description="A URL in place of the catalog's.")]
    endpoint_type: Interfaces
    region_name: str


class CloudSpec(TypedDict, total=False, closed=True):
    auth_url: Required[Annotated[str, Field(pattern="^https?://", description="Keystone's URL.")]]
    cloud_name: Annotated[str | None, Field(description="What results call the cloud.")]
    region_name: str | None
    endpoint_type: Interfaces
    https_insecure: Annotated[bool, Field(description="Do not verify certificates.")]
    https_cacert: Annotated[str | None, Field(description="A file of trusted authorities.")]
    https_cert: Annotated[str | None, Field(description="A client certificate's file.")]
    https_key: Annotated[str | None, Field(description="The file of that certificate's key.")]
    api_info: Annotated[
        dict[str, ApiInfo], Field(description="For a service, such as nova, how to reach it.")
    ]
    admin: AccountSpec
    users: list[AccountSpec]
    endpoint: Annotated[str | None, Field(description="Has no effect.")]
    profiler_hmac_key: Annotated[
        str | None, Field(secret=True, description="Has the services trace each iteration.")
    ]
    profiler_conn_str: Annotated[str | None, Field(description="Where OSProfiler keeps traces.")]
