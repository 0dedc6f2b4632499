"""Scenarios on roles, the catalog's services and EC2 credentials."""

from typing import Annotated, Unpack

from typing_extensions import TypedDict

from pacenote.errors import PacenoteError, suggest
from pacenote.typeutils import Field

from ..service import Record, given
from . import OpenStackScenario
from .clients_only import configure
from .keystone_users import KeystoneScenario, Text

Description = Annotated[Text, Field(description="Its description.")]


class RoleOptions(TypedDict, total=False, closed=True):
    name: Annotated[Text, Field(description="Its name, in place of a random one.")]
    domain_name: Annotated[Text, Field(description="The domain that it is to belong to, if any.")]
    description: Description


class RoleFilter(TypedDict, total=False, closed=True):
    user_id: Annotated[Text, Field(description="List the roles that this user has...")]
    project_id: Annotated[Text, Field(description="...in this project.")]
    domain_name: Annotated[Text, Field(description="List this domain's, or the user's in it.")]


class ServiceOptions(TypedDict, total=False):
    name: Annotated[Text, Field(description="It has no effect, as in Rally: names are random.")]
    service_type: Annotated[Text, Field(description="Its type; rally_test_type by default.")]
    description: Description


class _AccessScenario(KeystoneScenario):
    def create_role(self, **options: Unpack[RoleOptions]) -> Record:
        fields = given(**options)
        domain = self.domain_id(fields.pop("domain_name", None))
        return self.keystone.create_role(**fields, **given(domain_id=domain))

    def grant_new_role(self) -> tuple[Record, str, str]:
        """The role, and the ids of the iteration's user and project."""
        role, user = self.create_role(), self.context["user"]
        self.keystone.add_role(role["id"], user["id"], user["tenant_id"])
        return role, user["id"], user["tenant_id"]

    def create_service(self, **options: Unpack[ServiceOptions]) -> Record:
        service_type = options.get("service_type") or "rally_test_type"
        fields = given(type=service_type, description=options.get("description"))
        return self.keystone.create_service(**fields)


@configure("KeystoneBasic.add_and_remove_user_role", services=["keystone"], admin=True)
class AddAndRemoveUserRole(_AccessScenario):
    def run(self) -> None:
        """Create a role, grant it to the user, then revoke it."""
        role, user, project = self.grant_new_role()
        self.keystone.revoke_role(role["id"], user, project)


@configure("KeystoneBasic.create_add_and_list_user_roles", services=["keystone"], admin=True)
class CreateAddAndListUserRoles(_AccessScenario):
    def run(self) -> None:
        """Create a role, grant it to the user, then list the user's roles."""
        role, user, project = self.grant_new_role()
        self.require_listed([role["id"]], self.keystone.list_roles(user, project))


@configure("KeystoneBasic.create_and_delete_role", services=["keystone"], admin=True)
class CreateAndDeleteRole(_AccessScenario):
    def run(self) -> None:
        """Create a role, then delete it."""
        self.keystone.delete_role(self.create_role()["id"])


@configure("KeystoneBasic.create_and_get_role", services=["keystone"], admin=True)
class CreateAndGetRole(_AccessScenario):
    def run(self, **kwargs: Unpack[RoleOptions]) -> None:
        """Create a role, then fetch it."""
        role = self.create_role(**kwargs)
        self.assertEqual(self.keystone.get_role(role["id"])["name"], role["name"])


@configure("KeystoneBasic.create_and_list_roles", services=["keystone"], admin=True)
class CreateAndListRoles(_AccessScenario):
    def run(
        self,
        create_role_kwargs: RoleOptions | None = None,
        list_role_kwargs: RoleFilter | None = None,
    ) -> None:
        """Create a role, then list roles.

        :param create_role_kwargs: options for the role
        :param list_role_kwargs: which to list; by default, all of the new role's domain
        """
        role, query = self.create_role(**create_role_kwargs or {}), given(**list_role_kwargs or {})
        domain = self.domain_id(query.pop("domain_name", None)) or role["domain_id"]
        roles = self.keystone.list_roles(domain_id=domain, **query)
        if "user_id" not in query and domain == role["domain_id"]:
            self.require_listed([role["id"]], roles)


@configure("KeystoneBasic.create_and_delete_service", services=["keystone"], admin=True)
class CreateAndDeleteService(_AccessScenario):
    def run(self, **options: Unpack[ServiceOptions]) -> None:
        """Add a service to the catalog, then delete it."""
        self.keystone.delete_service(self.create_service(**options)["id"])


@configure("KeystoneBasic.create_and_list_services", services=["keystone"], admin=True)
class CreateAndListServices(_AccessScenario):
    def run(self, **options: Unpack[ServiceOptions]) -> None:
        """Add a service to the catalog, then list all services."""
        service = self.create_service(**options)
        self.require_listed([service["id"]], self.keystone.list_services())


@configure("KeystoneBasic.get_entities", services=["keystone"], admin=True)
class GetEntities(_AccessScenario):
    def run(self, service_name: str | None = "keystone") -> None:
        """Create a project, a user and a role, then fetch each of them and a service.

        :param service_name: the service to fetch. With null, one is created.
        """
        keystone = self.keystone
        project, user, role = self.create_project(), self.create_user(), self.create_role()
        self.assertEqual(keystone.get_project(project["id"])["name"], project["name"])
        self.assertEqual(keystone.get_user(user["id"])["name"], user["name"])
        self.assertEqual(keystone.get_role(role["id"])["name"], role["name"])
        service = self.create_service() if service_name is None else self._named(service_name)
        self.assertEqual(keystone.get_service(service["id"])["name"], service["name"])

    def _named(self, name: str) -> Record:
        services = {service.get("name", ""): service for service in self.keystone.list_services()}
        if name not in services:
            hint = suggest(name, services) or "Set service_name to another, or to null."
            raise PacenoteError(f"The catalog has no service named {name!r}.", hint=hint)
        return services[name]


@configure("KeystoneBasic.create_and_list_ec2credentials", services=["keystone"])
class CreateAndListEc2Credentials(OpenStackScenario):
    def run(self) -> None:
        """Create an EC2 credential, then list the user's."""
        access = self.clients.keystone.create_ec2_credential()
        listed = access in self.clients.keystone.list_ec2_credentials()
        self.assertTrue(listed, "The new credential is not listed.")


@configure("KeystoneBasic.create_and_delete_ec2credential", services=["keystone"])
class CreateAndDeleteEc2Credential(OpenStackScenario):
    def run(self) -> None:
        """Create an EC2 credential, then delete it."""
        self.clients.keystone.delete_ec2_credential(self.clients.keystone.create_ec2_credential())
