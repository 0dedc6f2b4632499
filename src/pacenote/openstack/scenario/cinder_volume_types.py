"""Scenarios on volume types and their encryption."""

from typing import Annotated, Any, Literal, Unpack

from typing_extensions import TypedDict

from pacenote import validation
from pacenote.typeutils import Field

from ..arguments import Amount, Fields
from ..service import Record, given, untimed
from . import OpenStackScenario
from .cinder_volumes import Filters
from .clients_only import configure

Description = Annotated[str | None, Field(description="The volume type's description.")]
IsPublic = Annotated[bool, Field(description="Whether every project may use the volume type.")]
Provider = Annotated[str | None, Field(description="What encrypts, such as luks.")]
Cipher = Annotated[str | None, Field(description="The cipher, such as aes-xts-plain64.")]
KeySize = Annotated[Amount | None, Field(description="The size of the key, in bits.")]
Side = Literal["front-end", "back-end"]
Control = Annotated[Side, Field(description="Where the data is encrypted.")]

_needs_types = validation.add("required_contexts", contexts=["volume_types"])
_needs_provider = validation.add("required_params", params=[("create_specs", "provider")])


class Encryption(TypedDict, total=False):
    provider: Provider
    cipher: Cipher
    key_size: KeySize


class EncryptionOrSpecs(Encryption, total=False):
    create_specs: Annotated[
        Fields, Field(description="The whole encryption, in place of its arguments.")
    ]


def _encryption(
    control: str | None,
    provider: Provider = None,
    cipher: Cipher = None,
    key_size: KeySize = None,
    create_specs: Fields = None,
) -> Record:
    key_size = key_size and int(key_size)
    fields = given(provider=provider, cipher=cipher, key_size=key_size, control_location=control)
    return create_specs or fields


class TypeScenario(OpenStackScenario):
    def new_type(self, description: str | None = None, is_public: bool = True) -> str:
        api = self.admin_clients.cinder
        return str(api.create_volume_type(description=description, is_public=is_public)["id"])

    def some_type(self) -> str:
        """The ``volume_types`` context's are taken in turn. Without any, a new one is made."""
        if made := self.context.get("volume_types"):
            return str(made[(self.context["iteration"] - 1) % len(made)]["id"])
        return self.new_type()

    def encrypt(self, type_id: str, specs: Record) -> None:
        encryption = self.admin_clients.cinder.create_encryption_type(type_id, specs)
        self.assertEqual(type_id, encryption["volume_type_id"])

    def decrypt(self, type_id: str) -> None:
        self.admin_clients.cinder.delete_encryption_type(type_id)
        self.assertFalse(self.encryption_now(type_id), "The encryption is still there.")

    def encryption_now(self, type_id: str) -> Record:
        """Fetched off the clock."""
        with untimed(self):
            return self.admin_clients.cinder.encryption_of(type_id)


@configure("CinderVolumeTypes.create_and_delete_volume_type", services=["cinder"], admin=True)
class CreateAndDeleteVolumeType(TypeScenario):
    def run(self, description: Description = None, is_public: IsPublic = True) -> None:
        """Create a volume type, then delete it."""
        self.admin_clients.cinder.delete_volume_type(self.new_type(description, is_public))


@configure("CinderVolumeTypes.create_and_get_volume_type", services=["cinder"], admin=True)
class CreateAndGetVolumeType(TypeScenario):
    def run(self, description: Description = None, is_public: IsPublic = True) -> None:
        """Create a volume type, then fetch its record."""
        type_id = self.new_type(description, is_public)
        self.assertEqual(type_id, self.admin_clients.cinder.get_volume_type(type_id)["id"])


@configure("CinderVolumeTypes.create_and_list_volume_types", services=["cinder"], admin=True)
class CreateAndListVolumeTypes(TypeScenario):
    def run(self, description: Description = None, is_public: IsPublic = True) -> None:
        """Create a volume type, then find it in the listing."""
        type_id = self.new_type(description, is_public)
        self.require_listed([type_id], self.admin_clients.cinder.list_types())


@configure("CinderVolumeTypes.create_and_update_volume_type", services=["cinder"], admin=True)
class CreateAndUpdateVolumeType(TypeScenario):
    def run(
        self,
        description: Description = None,
        is_public: IsPublic = True,
        update_name: bool = False,
        update_description: str | None = None,
        update_is_public: bool | None = None,
    ) -> None:
        """Create a volume type, then update it.

        :param update_name: give it a new random name, as is also done if nothing else changes
        :param update_description: its new description
        :param update_is_public: whether it is public afterwards
        """
        type_id = self.new_type(description, is_public)
        changes = given(description=update_description, is_public=update_is_public)
        if update_name or not changes:
            changes["name"] = self.generate_random_name()
        updated = self.admin_clients.cinder.update_volume_type(type_id, changes)
        self.assertEqual(changes, {key: updated[key] for key in changes})


@configure("CinderVolumeTypes.create_and_set_volume_type_keys", services=["cinder"], admin=True)
class CreateAndSetVolumeTypeKeys(TypeScenario):
    def run(
        self,
        volume_type_key: dict[str, str],
        description: Description = None,
        is_public: IsPublic = True,
    ) -> None:
        """Create a volume type, then set its extra specs.

        :param volume_type_key: the extra specs
        """
        type_id = self.new_type(description, is_public)
        specs = self.admin_clients.cinder.set_volume_type_keys(type_id, volume_type_key)
        self.assertEqual(volume_type_key, specs)


@configure(
    "CinderVolumeTypes.create_volume_type_add_and_list_type_access", services=["cinder"], admin=True
)
class CreateVolumeTypeAddAndListTypeAccess(TypeScenario):
    def run(self, description: Description = None, is_public: IsPublic = False) -> None:
        """Create a private volume type, grant it to the project, then list who has it."""
        api, project = self.admin_clients.cinder, self.context["tenant"]["id"]
        type_id = self.new_type(description, is_public)
        api.add_type_access(type_id, project)
        self.assertIn(project, [grant["project_id"] for grant in api.list_type_access(type_id)])


@_needs_provider
@configure(
    "CinderVolumeTypes.create_volume_type_and_encryption_type", services=["cinder"], admin=True
)
class CreateVolumeTypeAndEncryptionType(TypeScenario):
    def run(
        self,
        control_location: Control = "front-end",
        description: Description = None,
        is_public: IsPublic = True,
        **args: Unpack[EncryptionOrSpecs],
    ) -> None:
        """Create a volume type, then give it encryption."""
        self.encrypt(self.new_type(description, is_public), _encryption(control_location, **args))


@validation.configure(name="type_for_each_iteration", platform="openstack")
class TypeForEachIteration(validation.Validator):
    """The ``volume_types`` context has enough, since a type can be given encryption only once."""

    PHASE = "workload"

    def validate(self, context: Any, config: Any, plugin_cls: Any, plugin_cfg: Any) -> None:
        count, planned = len(context.get("volume_types", ())), context["planned_iterations"]
        if count and planned and count < planned:
            self.fail(
                f"Each of the {planned} iterations needs a volume type of its own, "
                f"and the volume_types context has {count}.",
                hint="Give it more names, or none: then each iteration creates its own.",
            )


@_needs_provider
@validation.add("type_for_each_iteration")
@configure("CinderVolumeTypes.create_and_list_encryption_type", services=["cinder"], admin=True)
class CreateAndListEncryptionType(TypeScenario):
    def run(
        self,
        control_location: Control = "front-end",
        search_opts: Filters = None,
        **args: Unpack[EncryptionOrSpecs],
    ) -> None:
        """Give encryption to one of the context's volume types, then list that of all types."""
        type_id = self.some_type()
        self.encrypt(type_id, _encryption(control_location, **args))
        listed = self.admin_clients.cinder.list_encryption_types(search_opts)
        if not search_opts:
            self.assertIn(type_id, [each["volume_type_id"] for each in listed])


@_needs_types
@_needs_provider
@configure("CinderVolumeTypes.create_and_delete_encryption_type", services=["cinder"], admin=True)
class CreateAndDeleteEncryptionType(TypeScenario):
    def run(
        self, control_location: Control = "front-end", **args: Unpack[EncryptionOrSpecs]
    ) -> None:
        """Give encryption to one of the context's volume types, then remove it."""
        type_id = self.some_type()
        self.encrypt(type_id, _encryption(control_location, **args))
        self.decrypt(type_id)


@_needs_types
@validation.add("required_params", params=["provider"])
@configure(
    "CinderVolumeTypes.create_get_and_delete_encryption_type", services=["cinder"], admin=True
)
class CreateGetAndDeleteEncryptionType(TypeScenario):
    def run(self, control_location: Control = "front-end", **args: Unpack[Encryption]) -> None:
        """Give encryption to one of the context's volume types, fetch it, then remove it."""
        type_id = self.some_type()
        self.encrypt(type_id, _encryption(control_location, **args))
        found = self.admin_clients.cinder.get_encryption_type(type_id)
        self.assertEqual(args.get("provider"), found.get("provider"))
        self.decrypt(type_id)


@_needs_types
@validation.add("type_for_each_iteration")
@validation.add("required_params", params=["create_provider"])
@configure("CinderVolumeTypes.create_and_update_encryption_type", services=["cinder"], admin=True)
class CreateAndUpdateEncryptionType(TypeScenario):
    def run(
        self,
        create_provider: Provider = None,
        create_cipher: Cipher = None,
        create_key_size: KeySize = None,
        create_control_location: Control = "front-end",
        update_provider: str | None = None,
        update_cipher: str | None = None,
        update_key_size: Amount | None = None,
        update_control_location: Side | None = None,
    ) -> None:
        """Give encryption to one of the context's volume types, then change it.

        :param update_provider: the new provider
        :param update_cipher: the new cipher
        :param update_key_size: the new size of the key
        :param update_control_location: where the data is encrypted afterwards
        """
        type_id = self.some_type()
        first = create_control_location, create_provider, create_cipher, create_key_size
        self.encrypt(type_id, _encryption(*first))
        changes = _encryption(
            update_control_location, update_provider, update_cipher, update_key_size
        )
        self.admin_clients.cinder.update_encryption_type(type_id, changes)
        now = self.encryption_now(type_id)
        self.assertEqual(changes, {key: now.get(key) for key in changes})
