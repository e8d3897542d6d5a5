"""Starts the loot service, and changes its weights while a client keeps asking: `make service`."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from http.client import HTTPConnection

from aliastable import Stream, Urn, Vose
from loot_service import Service

NAMES = ["coin", "gear", "diamond"]


def ask(port: int, path: str, requests: int) -> Counter[str]:
    connection, answers = HTTPConnection("127.0.0.1", port), Counter[str]()
    for _ in range(requests):
        connection.request("GET", path)
        answers[connection.getresponse().read().decode()] += 1
    return answers


adverts = Urn([1, 1, 1])
service = Service(Vose([90, 10, 0]), NAMES, Stream(42), adverts)
print(f"Serving http://127.0.0.1:{service.port}/loot")
print("Before the event:", dict(ask(service.port, "/loot", 2000)))

with ThreadPoolExecutor(1) as pool:
    client, swaps = pool.submit(ask, service.port, "/loot", 5000), 0
    while wait([client], timeout=0.001).not_done:
        swaps += 1
        service.swap(Vose([90, 10, swaps % 50]), NAMES)
print(f"Through {swaps} swaps:", dict(client.result()))

with ThreadPoolExecutor(1) as pool:
    client = pool.submit(ask, service.port, "/advert", 5000)
    while wait([client], timeout=0.001).not_done:
        adverts[0] *= 0.9
print("Adverts, while the first fades:", dict(client.result()))
