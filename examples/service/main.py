"""Starts the loot service, and swaps its table while a client keeps asking: `make service`."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from http.client import HTTPConnection

from aliastable import Stream, Vose
from loot_service import Service

NAMES = ["coin", "gear", "diamond"]


def ask(port: int, requests: int) -> Counter[str]:
    connection, answers = HTTPConnection("127.0.0.1", port), Counter[str]()
    for _ in range(requests):
        connection.request("GET", "/loot")
        answers[connection.getresponse().read().decode()] += 1
    return answers


service = Service(Vose([90, 10, 0]), NAMES, Stream(42))
print(f"Serving http://127.0.0.1:{service.port}/loot")
print("Before the event:", dict(ask(service.port, 2000)))

with ThreadPoolExecutor(1) as pool:
    client, swaps = pool.submit(ask, service.port, 5000), 0
    while wait([client], timeout=0.001).not_done:
        swaps += 1
        service.swap(Vose([90, 10, swaps % 50]), NAMES)
print(f"Through {swaps} swaps:", dict(client.result()))
