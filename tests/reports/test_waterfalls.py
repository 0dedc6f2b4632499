"""A story's waterfall, as a browser draws it."""

import pytest

from pacenote import api

URL = "https://shop.example/orders/" + "long-" * 40
STATES = [{"name": "queued", "start": 1, "end": 2}, {"name": "packing", "start": 2, "end": 4}]
STORY = {
    "iteration": 1,
    "started_at": 1_800_000_000,
    "end": 4,
    "duration": 4,
    "slowest": True,
    "actions": [{"name": "order", "start": 0, "end": 4}],
    "waits": [{"goal": "it", "start": 1, "end": 4, "states": STATES}],
    "requests": [
        {"method": "GET", "url": URL, "status": 200, "request_id": f"req-{at}"}
        | {"start": at, "end": at + 0.5}
        for at in range(4)
    ],
}
BARS = """[...document.querySelectorAll('.story > :not(details) .track, summary .track')].map(track => {
    const whole = track.getBoundingClientRect(), at = x => Math.round(8 * (x - whole.x) / whole.width) / 2;
    return [...track.children].map(bar => bar.getBoundingClientRect()).map(bar => [at(bar.left), at(bar.right)]);
})"""  # noqa: E501


@pytest.mark.parametrize("width", [1240, 390])
def test_bars_stand_at_their_times_and_polls_unfold(files, browser, tmp_path, width):
    file = files.write(files.workload([4], pacenote={"stories": [STORY]}))
    api.export(str(file), to=tmp_path / "report.html")
    browser.open(tmp_path / "report.html", width)

    action, request, wait, polls = browser.value(BARS)
    assert (action, request, wait) == ([[0, 4]], [[0, 0.5]], [[1, 2], [2, 4]])
    assert polls == [[1, 1.5], [2, 2.5], [3, 3.5]]
    text = browser.value("document.body.innerText")
    assert "packing 2.00 s" in text and "req-0" in text and "req-2" not in text
    browser.value("document.querySelector('.looks summary').click()")
    assert "08:00:02.000 200 req-2" in browser.value("document.body.innerText")
    assert browser.value("document.documentElement.scrollWidth") <= width
    assert browser.complaints == []
