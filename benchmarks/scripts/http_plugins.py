"""HTTP scenarios as the manual teaches them. The k6 scripts beside them do the same work."""

from pacenote import http, scenario


@scenario.configure(name="Shop.journey")
class Journey(scenario.Scenario):
    def run(self, url: str, token: str, ca: str) -> None:
        shop = http.Client(url, headers={"Authorization": f"Bearer {token}"}, verify=ca)
        created = shop.post("/orders", json={"item": 7, "quantity": 2})
        order = created.raise_for_status().json()["id"]
        read = shop.get(f"/orders/{order}")
        self.assertEqual(read.raise_for_status().json()["id"], order)
        shop.delete(f"/orders/{order}").raise_for_status()


@scenario.configure(name="Shop.journey_async")
class JourneyAsync(scenario.Scenario):
    async def run(self, url: str, token: str, ca: str, **options: bool) -> None:
        headers = {"Authorization": f"Bearer {token}"}
        shop = http.AsyncClient(url, headers=headers, verify=ca, **options)
        created = await shop.post("/orders", json={"item": 7, "quantity": 2})
        order = created.raise_for_status().json()["id"]
        read = await shop.get(f"/orders/{order}")
        self.assertEqual(read.raise_for_status().json()["id"], order)
        (await shop.delete(f"/orders/{order}")).raise_for_status()


@scenario.configure(name="Shop.download")
class Download(scenario.Scenario):
    async def run(self, url: str, size: int) -> None:
        response = await http.AsyncClient().get(url)
        self.assertEqual(len(response.raise_for_status().content), size)


@scenario.configure(name="Shop.visit")
class Visit(scenario.Scenario):
    async def run(self, url: str) -> None:
        shop = http.AsyncClient(url, cookie_jar=True)
        for path in ("/login", "/account", "/account"):
            (await shop.get(path)).raise_for_status()
