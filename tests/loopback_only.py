"""Refuses every connection beyond loopback, apart from the Hub client's downloads of the named models.

It sees what Python's sockets do. Java, Chromium and sockets opened by native code are out of its sight.
"""

import importlib
import ipaddress
import os
import re
import socket
import sys
import threading
from contextlib import suppress
from functools import cache
from urllib.parse import urljoin, urlsplit

HUB = "huggingface.co"
DOWNLOADS = (
    "facebook/detr-resnet-50",
    "facebook/dinov2-small",
    "google/siglip-base-patch16-224",
    "google/siglip2-base-patch16-224",
    "google-bert/bert-base-uncased",
    "HuggingFaceTB/SmolVLM-256M-Instruct",
    "timm/resnet18.a1_in1k",
)
# A file that lists each refusal, as libraries often swallow the error.
LOG_VARIABLE = "EGO_CAPTIONING_TEST_REFUSALS"

_DOWNLOAD_PATH = re.compile(rf"(/api(/resolve-cache)?/models)?/({'|'.join(map(re.escape, DOWNLOADS))})(/.*)?")
_storage_hosts = set()  # where the Hub has redirected an allowed download
_downloading = threading.local()


class RefusedConnection(ConnectionError):
    pass


def _refuse(target):
    if log := os.environ.get(LOG_VARIABLE):
        with open(log, "a", encoding="utf-8") as file:  # noqa: PTH123
            print(target, file=file)
    raise RefusedConnection(f"tests may not connect to {target}")


def is_this_machine(host):
    host = host.decode() if isinstance(host, bytes) else host
    if host in (None, "", "localhost"):
        return True
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return False
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified


def check_socket_event(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.sendmsg"):
        if not isinstance(arguments[1], tuple):  # a Unix socket's path, or a socket that is connected
            return
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
        if host == socket.gethostname():
            return
    else:
        return
    if not is_this_machine(host) and not getattr(_downloading, "now", False):
        _refuse(host)


def check_request(method, url):
    """Return whether this is an allowed download; it is not if it stays on this machine."""
    parts = urlsplit(url)
    if is_this_machine(parts.hostname):
        return False
    is_named = parts.hostname == HUB and _DOWNLOAD_PATH.fullmatch(parts.path)
    if method not in ("GET", "HEAD") or not (is_named or parts.hostname in _storage_hosts):
        _refuse(f"{parts.hostname}{parts.path} ({method})")
    return True


def guarded(send):
    def handle_request(transport, request):
        _downloading.now = check_request(request.method, str(request.url))
        try:
            response = send(transport, request)
            if _downloading.now and "location" in response.headers:
                _storage_hosts.add(urlsplit(urljoin(str(request.url), response.headers["location"])).hostname)
                _storage_hosts.discard(HUB)
            return response
        finally:
            _downloading.now = False

    return handle_request


@cache
def install():
    sys.addaudithook(check_socket_event)
    for name in ("httpx", "httpx2"):  # the Hub client's HTTP library, before and from its version 2
        with suppress(ImportError):
            transport = importlib.import_module(name).HTTPTransport
            transport.handle_request = guarded(transport.handle_request)
