"""EC2 images, by name or by way of a Glance image."""

import collections
import functools
import json
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Annotated, Any

from pacenote import types
from pacenote.errors import ResourceError
from pacenote.typeutils import Field

from ..cloud import Clients
from ..connection.credentials import Accounts
from ..connection.transport import HTTP_TIMEOUT
from ..service import Record, ignoring
from ..service.glance import Image
from . import configure
from .glance import is_image_id

_is_ec2_id = re.compile(r"a[mkr]i-[0-9a-f]+").fullmatch
_SETTINGS = "AWS_ENDPOINT_URL, AWS_DEFAULT_REGION, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
_USUAL_OWNERS = ["self", "amazon"]
_PAGE_SIZE = 1000  # the most that EC2 allows


class Ec2ImageSpec(types.LookupSpec, total=False):
    """
    :param id: its id, or the id of a Glance image that has the same name
    :param accurate: refuse several matches, rather than take the highest version
    :param owners: whose images to search, as account ids or aliases; self and amazon by default
    :param list_kwargs: parameters of DescribeImages, such as Filters
    """

    accurate: bool
    owners: str | Annotated[list[str], Field(min_length=1)]
    list_kwargs: dict[str, Any]


@configure("ec2_image", clients_only=True)
class Ec2Image(types.Lookup):
    """An image at the EC2 endpoint that the AWS_* variables lead to. Needs the extra ``ec2``.

    Anyone can publish an image, so a name is sought among the account's own and Amazon's, unless
    ``owners`` says otherwise. The account's own wins over another of the same name, and the
    highest version is taken only among the images of one owner.
    """

    SPEC = str | Ec2ImageSpec
    NOUN, NARROWS, VERSIONED = "EC2 image", True, True

    @classmethod
    def check_spec(cls, resource_spec: Any) -> None:
        super().check_spec(resource_spec)
        keys = resource_spec if isinstance(resource_spec, Mapping) else {}
        if "owners" in keys and "Owners" in keys.get("list_kwargs", {}):
            raise ResourceError("Give owners or the Owners of list_kwargs, not both.")

    def pre_process(
        self, *, resource_spec: Any, config: types.ConvertConfig, output_type: Any
    ) -> Any:
        return self._find(super().pre_process, resource_spec, config, output_type)

    def preview(self, *, resource_spec: Any, config: types.ConvertConfig, output_type: Any) -> Any:
        return self._find(super().preview, resource_spec, config, output_type)

    def _find(self, find: Callable[..., Any], spec: Any, config: Any, output_type: Any) -> Any:
        keys = spec if isinstance(spec, Mapping) else {"id": spec}
        if is_image_id(id := keys.get("id", "")):
            name = self._name_in_glance(id)
            self.report(note=f"by the name of the Glance image {id}")
            # The regex keeps the name from being read as a pattern, or as the first words of one.
            spec = {**keys, "id": None, "name": name, "regex": rf"^{re.escape(name)}\Z"}
        try:
            value = find(resource_spec=spec, config=config, output_type=output_type)
        except types.NoMatch as error:
            if _parameters(keys) != _parameters(keys, usual=False) and not _is_ec2_id(str(id)):
                hint = "Only your own images and Amazon's were searched. For others, give owners."
                error.hint = f"{error.hint} {hint}".lstrip()
            raise
        if value is not None:
            self._refuse_rival_owners(spec)
        return value

    def _name_in_glance(self, id: str) -> str:
        if "openstack" not in self._context["env"]["platforms"]:
            raise ResourceError(
                f"{id} is the id of a Glance image, and this run has no OpenStack cloud.",
                hint="Create an env for the cloud, or give the image's name.",
            )
        for account in Accounts.of_workload(self._context).all:
            with ignoring(403, 404):
                if name := Clients(account).glance.show(Image, id).get("name"):
                    return str(name)
                raise ResourceError(f"The Glance image {id} has no name to look for in EC2.")
        raise types.Missing(f"No Glance image has the id {id!r}.")

    def _refuse_rival_owners(self, spec: Any) -> None:
        matcher = types.Matcher(spec, self.NOUN, versioned=True)
        seen = self._seen(_parameters(spec if isinstance(spec, Mapping) else {})).values()
        if matcher.exact(seen):
            return
        rivals = {each.owner: each for each in seen if each.name and matcher.accepts(each.name)}
        if len(rivals) > 1:
            raise ResourceError(
                f"EC2 images of {len(rivals)} owners match {matcher}, such as "
                f"{', '.join(sorted(map(str, rivals.values()))[:10])}.",
                hint="Say whose you mean, as in owners: [self].",
            )

    def _seen(self, parameters: Record) -> dict[str | int, types.Candidate]:
        """What the listings with these parameters have held."""
        key = json.dumps(parameters, sort_keys=True)
        seen: dict[str | int, types.Candidate] = self._cache.setdefault(key, {})
        return seen

    def views(self) -> Sequence[types.View]:
        return [types.View()]

    def listing(self, view: types.View, query: types.Query) -> Iterable[Record]:
        parameters = _parameters(query.options)
        images: list[Record] = []
        if query.everything:
            images = self._describe(parameters)
        elif names := [name for name in query.names if not _is_ec2_id(name)]:
            images = self._describe(_narrowed(parameters, "name", names))
        counts = collections.Counter(image.get("Name") for image in images)
        if repeated := [name for name, count in counts.items() if name and count > 1]:
            mine = {**parameters, "Owners": ["self"]}
            own = self._describe(mine if query.everything else _narrowed(mine, "name", repeated))
            listed = {image["ImageId"] for image in images}
            winners = {image.get("Name"): image for image in own if image["ImageId"] in listed}
            images = [
                image
                for image in images
                if winners.get(image.get("Name"), image).get("OwnerId") == image.get("OwnerId")
            ]
        # An id names one image, whoever owns it. It finds a deprecated one too.
        for id in filter(_is_ec2_id, {*query.ids, *query.names}):
            images += self._describe({**_parameters(query.options, usual=False), "ImageIds": [id]})
        self._seen(parameters).update((image["ImageId"], self.candidate(image)) for image in images)
        return images

    def candidate(self, record: Record) -> types.Candidate:
        state = record.get("State", "available")
        return types.Candidate(
            id=record["ImageId"],
            name=record.get("Name"),
            owner=record.get("OwnerId"),
            unusable="" if state == "available" else state,
        )

    def _describe(self, parameters: Record) -> list[Record]:
        try:
            from botocore.exceptions import BotoCoreError, ClientError, ParamValidationError
        except ImportError as error:
            hint = "Install it with: pip install boto3"
            raise ResourceError("ec2_image needs boto3.", hint=hint) from error
        if parameters.keys().isdisjoint(("ImageIds", "MaxResults")):  # EC2 pages only if asked to
            parameters = {"PaginationConfig": {"PageSize": _PAGE_SIZE}, **parameters}
        try:
            client = _client(frozenset(v for v in os.environ.items() if v[0].startswith("AWS_")))
            pages = client.get_paginator("describe_images").paginate(**parameters)
            return [image for page in pages for image in page["Images"]]
        except ParamValidationError as error:
            raise ResourceError(f"list_kwargs: {' '.join(str(error).split())}") from error
        except (BotoCoreError, ClientError, ValueError) as error:
            code = error.response["Error"].get("Code", "") if isinstance(error, ClientError) else ""
            if code.startswith("InvalidAMIID."):
                return []
            raise ResourceError(f"{str(error).rstrip('.')}. Check {_SETTINGS}.") from error


@functools.lru_cache(maxsize=1)
def _client(variables: frozenset[tuple[str, str]]) -> Any:
    """Making one is slow, so it is kept for as long as the variables stay the same."""
    import boto3
    from botocore.config import Config

    config = Config(read_timeout=HTTP_TIMEOUT.get(), retries={"mode": "standard"})
    return boto3.Session().client("ec2", config=config)


def _parameters(spec: Mapping[str, Any], *, usual: bool = True) -> Record:
    """Those of DescribeImages. With ``usual``, the usual owners unless the spec names some."""
    parameters = dict(spec.get("list_kwargs") or {})
    if owners := spec.get("owners"):
        parameters["Owners"] = [owners] if isinstance(owners, str) else list(owners)
    filters = parameters.get("Filters")
    by_filter = isinstance(filters, list) and any(
        isinstance(each, Mapping) and each.get("Name") in ("owner-id", "owner-alias")
        for each in filters
    )
    if usual and not (parameters.get("Owners") or parameters.get("ImageIds") or by_filter):
        parameters["Owners"] = _USUAL_OWNERS
    return parameters


def _narrowed(parameters: Record, field: str, values: list[str]) -> Record:
    filters = parameters.get("Filters", [])
    if not isinstance(filters, list):
        return parameters  # boto3 explains what is wrong with it
    return {**parameters, "Filters": [*filters, {"Name": field, "Values": values}]}
